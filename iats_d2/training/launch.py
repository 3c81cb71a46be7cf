"""Starts the processes of a run: Detectron2's on GPUs, and over gloo on CPUs, which it cannot."""

import socket
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import torch
from detectron2.engine import launch as launch_on_gpus
from torch import distributed, multiprocessing

from ..errors import InputError

type Program = Callable[[Namespace], Any]


def launch(program: Program, args: Namespace, on_cpu: bool) -> None:
    """``args`` are ``default_argument_parser``'s. On CPUs, ``num_gpus`` counts processes."""
    processes = max(args.num_gpus, 1)
    if processes * args.num_machines == 1:
        program(args)
        return
    try:
        if on_cpu:
            url = _free_local_url() if args.dist_url == "auto" else args.dist_url
            multiprocessing.spawn(_run_on_cpu, (program, args, processes, url), processes)
        else:
            launch_on_gpus(
                program, processes, args.num_machines, args.machine_rank, args.dist_url, (args,)
            )
    except multiprocessing.ProcessRaisedException as error:
        for kind in (InputError, FloatingPointError):
            _, raised, message = str(error).rpartition(f"{kind.__name__}: ")
            if raised:
                raise kind(message.strip()) from error
        raise


def _run_on_cpu(index: int, program: Program, args: Namespace, processes: int, url: str) -> None:
    torch.set_num_threads(max(torch.get_num_threads() // processes, 1))
    rank, world_size = args.machine_rank * processes + index, args.num_machines * processes
    distributed.init_process_group("gloo", url, rank=rank, world_size=world_size)
    program(args)
    distributed.barrier()
    distributed.destroy_process_group()


def _free_local_url() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"
