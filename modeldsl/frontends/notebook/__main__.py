"""Starts the kernel, as share/jupyter/kernels/modeldsl/kernel.json tells Jupyter to.

With --install, it makes the kernel known to a Jupyter that is in another environment.
"""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path


def install() -> None:
    from jupyter_client.kernelspec import KernelSpecManager

    command = [sys.executable, "-m", __package__, "-f", "{connection_file}"]
    spec = {"argv": command, "display_name": "modeldsl", "language": "modeldsl"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.json").write_text(json.dumps(spec))
        place = KernelSpecManager().install_kernel_spec(folder, "modeldsl", user=True)
    print(f"Installed the modeldsl kernel in {place}.")


def launch() -> None:
    from ipykernel.kernelapp import IPKernelApp

    from modeldsl.frontends.notebook.kernel import ModelDslKernel

    IPKernelApp.launch_instance(kernel_class=ModelDslKernel)


if not find_spec("ipykernel"):
    raise SystemExit('The modeldsl kernel needs its extra: pip install "modeldsl[jupyter]"')
if sys.argv[1:] == ["--install"]:
    install()
else:
    launch()
