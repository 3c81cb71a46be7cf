import typer


def train(context: typer.Context) -> None:
    """Train or evaluate a model, with the flags of Detectron2's train_net.py."""
    from ..engine.train import main

    main(context.args)
