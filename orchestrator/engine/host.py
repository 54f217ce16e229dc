"""The process that owns a private Ray cluster. It ends the cluster when the driver goes."""

import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from orchestrator.engine.cleanup import end_cluster
from orchestrator.imports import heavy_imports


def main(descriptor: int, scratch: Path) -> None:
    def outlive_the_driver() -> None:
        os.read(0, 1)
        end_cluster(os.getpid(), scratch)
        os._exit(1)

    os.set_inheritable(descriptor, False)
    watcher = threading.Thread(target=outlive_the_driver, daemon=True)
    watcher.start()
    connection = Connection(descriptor)
    try:
        setup = connection.recv()
        with heavy_imports():
            from orchestrator.engine.tune import run_tune
        run_tune(connection, setup)
    except BaseException:
        traceback.print_exc()
    connection.close()
    watcher.join()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
