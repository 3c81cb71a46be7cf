from detectron2.config import CfgNode as CN
from detectron2.config import get_cfg

from .characters import PRINTABLE_ASCII
from .pipeline.settings import LineLimits, OrderWeights


def add_keys(cfg: CN) -> None:
    _add_backbone(cfg.MODEL)
    _add_text(cfg.MODEL)
    _add_detector(cfg.MODEL)
    _add_vti(cfg.MODEL)
    _add_reader(cfg.MODEL)
    _add_data(cfg)
    _add_solver(cfg.SOLVER)
    _add_scoring(cfg.TEST)


def plugin_defaults() -> CN:
    cfg = get_cfg()
    add_keys(cfg)
    return cfg


def _add_backbone(model: CN) -> None:
    model.TIMM = CN()
    # A timm model, by name.
    model.TIMM.NAME = "resnet50.a1_in1k"
    # Start from timm's ImageNet weights, downloaded once, unless MODEL.WEIGHTS is set.
    model.TIMM.PRETRAINED = True
    # The stages, such as "layer2", whose 3x3 convolutions become deformable.
    model.TIMM.DEFORMABLE_STAGES = ()

    model.FUSION = CN()
    # The backbone that build_fused_backbone fuses. IATS fuses any other that it is given.
    model.FUSION.BOTTOM_UP = "build_timm_backbone"
    # Its levels, fine to coarse, at doubling strides. By default its finest, whatever their names.
    model.FUSION.IN_FEATURES = ("stride4", "stride8", "stride16", "stride32")
    # The top-down path's channels at each of those levels.
    model.FUSION.CHANNELS = (256, 256, 256, 256)
    # Channels of the detection features.
    model.FUSION.DETECTION_CHANNELS = 32
    # Channels of the recognition features, built only if they are MODEL.READER.SOURCE.
    model.FUSION.RECOGNITION_CHANNELS = 256
    # Upsample by learnt deconvolutions, as VTI does.
    model.FUSION.DECONVOLUTION = False


def _add_text(model: CN) -> None:
    model.TEXT = CN()
    # K, the points of a boundary.
    model.TEXT.NUM_POINTS = 16
    # REM, BRM and the reader train on at most this many words of a batch.
    model.TEXT.MAX_TRAIN_WORDS = 256
    # Words with a lower score are dropped.
    model.TEXT.SCORE_THRESH_TEST = 0.5
    # The classes that TextRCNN reads: indices, or with TextTrainer their names.
    model.TEXT.CLASSES = (0,)


def _add_detector(model: CN) -> None:
    model.IATS = CN()
    # Off leaves only the reader, which then trains on word crops and is scored on true boundaries.
    model.IATS.DETECT = True
    # Off leaves only the detector.
    model.IATS.READ = True
    # With CTC, part what is read with spaces into words. Training on whole lines turns it off.
    model.IATS.SPLIT_AT_SPACES = False
    # With that, read neighbouring detections as one line, whose spaces alone part its words.
    model.IATS.JOIN_PIECES = False
    # In text heights: such a line's widest gap, greatest length, and reach past its ends.
    model.IATS.LINE_LIMITS = tuple(LineLimits())
    # Eq. 19's weights of REM and BRM.
    model.IATS.LOSS_WEIGHTS = (1.0, 0.01)
    # Eq. 19 in pre-training: multiply REM's and BRM's weights by e^(1 - iteration / MAX_ITER).
    model.IATS.PRETRAIN_SCHEDULE = False

    model.IBM = CN()
    # What locates a word (Table IV): "distance_field", "text_kernel" or "probability_map".
    model.IBM.PRIOR = "distance_field"
    # Channels of the dilated convolutions.
    model.IBM.CHANNELS = 16
    # Pixels for each cell of the prior maps; it divides the detection features' stride.
    model.IBM.STRIDE = 2
    # A word's initial boundary is where its prior crosses this.
    model.IBM.THRESHOLD = 0.3
    # Regions with a lower mean text probability are not words.
    model.IBM.MIN_SCORE = 0.5
    # Weights of the class, distance (or kernel) and direction losses.
    model.IBM.LOSS_WEIGHTS = (1.0, 3.0, 0.5)

    model.REM = CN()
    # Off takes every word as running left to right along its longer axis.
    model.REM.ENABLED = True
    # Channels of the circular convolutions.
    model.REM.CHANNELS = 128
    # Weights of the classification, orthogonality and distribution losses; 0 switches one off.
    model.REM.LOSS_WEIGHTS = (1.0, 0.1, 0.1)
    # In nats: how far inference leans towards the corners of upright text. The paper has 0.
    model.REM.UPRIGHT_BIAS = 1.5

    model.BRM = CN()
    # The transformer's width.
    model.BRM.CHANNELS = 128
    # The transformer's depth.
    model.BRM.NUM_LAYERS = 3
    # Refinements in training.
    model.BRM.ITERATIONS_TRAIN = 5
    # Refinements in inference; 0 keeps the initial boundary.
    model.BRM.ITERATIONS_TEST = 3


def _add_vti(model: CN) -> None:
    model.VTI = CN()
    # In degrees: an anchor matches a word, and two boxes are aligned, only within this angle.
    model.VTI.MAX_ANGLE = 15.0
    # Inclined NMS drops an aligned box above this IoU, and others above the stock NMS thresholds.
    model.VTI.ALIGNED_NMS_THRESH = 0.3
    # Rows and columns of rotation ROI pooling.
    model.VTI.POOLER_SIZE = (7, 21)
    # How far pooling reaches past a box on every side, in its heights.
    model.VTI.POOLER_CONTEXT = 0.5
    # How often the box head refines each proposal in inference.
    model.VTI.REFINEMENTS = 1


def _add_reader(model: CN) -> None:
    model.READER = CN()
    # A model file, or "iats://lite", to start from. Its charset and shape replace the defaults.
    model.READER.WEIGHTS = ""
    # The characters that can be read. A model file's own replace these, unless you change them.
    model.READER.CHARSET = PRINTABLE_ASCII
    # Unless you set CHARSET, add the other characters that DATASETS.TRAIN holds.
    model.READER.EXTEND_CHARSET = True
    # What strips are sampled from: one of the backbone's outputs, or the photo's own "pixels".
    model.READER.SOURCE = "recognition"
    # A name in TEXT_SAMPLER_REGISTRY: "MaskedROI", "BezierAlign", "TPS" or "DSM".
    model.READER.SAMPLER = "DSM"
    # A name in TEXT_RECOGNIZER_REGISTRY: "CTCRecognizer" or "AttentionRecognizer".
    model.READER.RECOGNIZER = "AttentionRecognizer"
    # A strip's rows.
    model.READER.HEIGHT = 16
    # Ascending strip widths; a word takes the first that does not squeeze it.
    model.READER.WIDTHS = (64,)
    # Rows and columns of context on each side of the boundary.
    model.READER.MARGIN = (0, 0)
    # The recogniser's 3x3 convolutions, each as (channels, vertical stride, horizontal stride).
    model.READER.CONVS = ((256, 1, 1), (256, 2, 1)) * 3
    # Width of the encoder's output and of the attention decoder.
    model.READER.HIDDEN_SIZE = 256
    # Blocks of convolution and self-attention along the strip. 0 builds the paper's BiLSTM.
    model.READER.MIXER_BLOCKS = 0
    # The longest text that the attention decoder writes.
    model.READER.MAX_LENGTH = 25
    # With CTC, how much a learnt model of spelling counts between close readings. 0 builds none.
    model.READER.SPELLING_WEIGHT = 0.0
    # Weights of `confidence.FEATURES`, which tell a `sure` word. By default, a text_score of 0.99.
    model.READER.CALIBRATION = (-2.4, 1.0)
    # Keep the recogniser's batch-norm statistics, as batches of few words need. WEIGHTS implies it.
    model.READER.FREEZE_NORM = False
    # The spread, in text heights, of the errors added to true boundaries in training.
    model.READER.JITTER = 0.07
    # How reading checks a word's order: "none", VTI's "retry" at 180°, or "trained" on all views.
    model.READER.ORDER_CHECK = "trained"
    # What speaks for a view in the "trained" check: the fields of `pipeline.settings.OrderWeights`.
    model.READER.ORDER_WEIGHTS = tuple(OrderWeights())
    # The share of training strips that are turned or mirrored wrongly, to teach the checks.
    model.READER.WRONG_ORDER_SHARE = 0.2
    # Read stacked words with VTI's character detector, which trains on `char_boxes`.
    model.READER.DETECT_CHARACTERS = False
    # The weight of the reader's losses (Eq. 19).
    model.READER.LOSS_WEIGHT = 0.2

    model.DSM = CN()
    # Channels of the offset head.
    model.DSM.CHANNELS = 64
    # Offsets are predicted at every this many cells of the strip, and interpolated.
    model.DSM.STRIDE = 1
    # The largest offset, as a share of the word's size (Eq. 18's beta).
    model.DSM.SCALE = 0.1


def _add_data(cfg: CN) -> None:
    # How often each of DATASETS.TRAIN is drawn from. Empty draws in proportion to their sizes.
    cfg.DATASETS.TRAIN_WEIGHTS = ()
    # Those of DATASETS.TRAIN whose labels may drop marks and accents, for a reader trained alone.
    cfg.DATASETS.LOOSE_LABELS = ()
    # Keep decoded training photos in memory, in each loader process.
    cfg.DATALOADER.CACHE_PHOTOS = False
    # For a GPU that outruns its loaders: how often each crop of a photo is used to teach IBM.
    cfg.DATALOADER.ECHO = 1

    cfg.INPUT.TEXT = CN()
    # Off trains on the photos as they are: no crop, pose, blur, noise or change of colour.
    cfg.INPUT.TEXT.AUGMENT = True
    # The side of the square training crops.
    cfg.INPUT.TEXT.CROP_SIZE = 640
    # A crop is scaled so that a random word's height, in pixels, falls in this range.
    cfg.INPUT.TEXT.HEIGHT_RANGE = (14, 128)
    # The share of crops turned over the full circle. The others stay nearly upright.
    cfg.INPUT.TEXT.ROTATION_SHARE = 0.5
    # The share of crops that are mirrored.
    cfg.INPUT.TEXT.MIRROR_SHARE = 0.15
    # In testing, the most that a small photo is enlarged by. 0 is no limit.
    cfg.INPUT.TEXT.MAX_UPSCALE = 0.0
    # In testing, IATS also looks for large text at the powers of this share of the size. 0 is off.
    cfg.INPUT.TEXT.COARSE_SCALE = 0.0
    # And for small text, in tiles, at no less than this share of the photo's own size. 0 is off.
    cfg.INPUT.TEXT.MIN_FINE_SCALE = 0.0
    # In pixels at one scale: lower text is taken from a finer scale too, and higher from a coarser.
    cfg.INPUT.TEXT.TEST_HEIGHTS = (16.0, 48.0)

    cfg.SYNTH = CN()
    # The share of training samples that come from the generator.
    cfg.SYNTH.SHARE = 0.0
    # Font files or folders. Empty uses DejaVu.
    cfg.SYNTH.FONTS = ()
    # Word lists or datasets. Empty makes up words from the charset.
    cfg.SYNTH.WORDS = ()
    # Photos, folders, or datasets, whose words are wiped. Empty paints plain backgrounds.
    cfg.SYNTH.BACKGROUNDS = ()
    # The kinds of text, each drawn as often as it is listed. Empty draws `iats synth`'s mix.
    cfg.SYNTH.KINDS = ()
    # How often a generated scene, or any word crop, is used on average, augmented anew each time.
    cfg.SYNTH.REUSE = 3


def _add_solver(solver: CN) -> None:
    # Detectron2's own "SGD", "Adam", "AdamW", or "Muon", which orthogonalises matrices' updates.
    solver.OPTIMIZER = "SGD"
    # Unless with SGD: (module, factor) pairs that scale BASE_LR there. A factor of 0 freezes it.
    solver.LR_FACTORS = ()
    # TextTrainer runs WarmupCosineLR as WarmupHoldDecayLR, a name that stock trainers refuse.
    solver.HOLD_THEN_DECAY = False
    # WarmupHoldDecayLR holds the rate until this last share of the run, in which it falls to 0.
    solver.DECAY_SHARE = 0.3
    # In fine-tuning, keep what MODEL.WEIGHTS knew: its unlabelled text, replay and batch norms.
    solver.KEEP_KNOWLEDGE = False
    # More LR_FACTORS, while knowledge is kept. The detector forgets fastest.
    solver.KEEP_LR_FACTORS = (("backbone", 0.03), ("detector", 0.03), ("reader", 0.1))
    # Train in bfloat16 on a CPU. Faster with AVX512-BF16 or AMX, and far slower without.
    solver.AMP.CPU_BFLOAT16 = False


def _add_scoring(test: CN) -> None:
    test.TEXT = CN()
    # How texts are compared: "end-to-end" or "word-spotting".
    test.TEXT.PROTOCOL = "end-to-end"
    # What readings are matched to: a file, a folder with one for each photo, "full", or nothing.
    test.TEXT.LEXICON = ""
    # Also compute COCO-style AP on the polygons.
    test.TEXT.AP = False
