import typer


def train(context: typer.Context) -> None:
    """Fine-tune, train or evaluate a model, with the flags of Detectron2's train_net.py."""
    from ..training.command import main

    main(context.args)
