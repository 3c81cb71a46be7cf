"""The same model as a LazyConfig, for Detectron2's tools/lazyconfig_train_net.py."""

from detectron2 import model_zoo
from detectron2.config import LazyCall as L
from detectron2.data import DatasetCatalog
from detectron2.evaluation import COCOEvaluator, DatasetEvaluators
from detectron2.layers import ShapeSpec

from iats_d2 import TextDatasetMapper, TextEvaluator, register_text_instances
from iats_d2.modeling import MaskBoundaries, Reader, TextHead, TextRCNN
from iats_d2.modeling.boundary import BoundaryRefinement, ContourRefiner, ReadingOrderEstimation

model = model_zoo.get_config("common/models/mask_rcnn_fpn.py").model
dataloader = model_zoo.get_config("common/data/coco.py").dataloader
optimizer = model_zoo.get_config("common/optim.py").SGD
lr_multiplier = model_zoo.get_config("common/coco_schedule.py").lr_multiplier_1x
train = model_zoo.get_config("common/train.py").train
train.init_checkpoint = "detectron2://ImageNetPretrained/MSRA/R-50.pkl"

model._target_ = TextRCNN
model.roi_heads.num_classes = 1
model.text_head = L(TextHead)(reader=L(Reader.from_model_file)(weights="iats://lite"))
# Optional: REM and BRM, which learn to order and refine the masks' outlines.
model.text_head.mask_boundaries = L(MaskBoundaries)(
    in_feature="p2",
    input_shape=L(ShapeSpec)(channels=256, stride=4),
    channels=32,
    refiner=L(ContourRefiner)(
        rem=L(ReadingOrderEstimation)(
            in_channels=32, num_points=32, channels=128, loss_weights=[1, 0.1, 0.1]
        ),
        brm=L(BoundaryRefinement)(
            in_channels=32,
            num_points=16,
            channels=128,
            num_layers=3,
            iterations_train=5,
            iterations_test=3,
        ),
        num_points=16,
    ),
)

# Put your own files here.
if "my_text" not in DatasetCatalog:
    register_text_instances("my_text", "samples/labels.json")
dataloader.train.dataset.names = dataloader.test.dataset.names = "my_text"
dataloader.train.mapper = L(TextDatasetMapper)(
    is_train=True, augmentations=dataloader.train.mapper.augmentations, image_format="BGR"
)
dataloader.test.mapper = L(TextDatasetMapper)(is_train=False, image_format="BGR")
dataloader.evaluator = L(DatasetEvaluators)(
    evaluators=[L(COCOEvaluator)(dataset_name="my_text"), L(TextEvaluator)(dataset_name="my_text")]
)
