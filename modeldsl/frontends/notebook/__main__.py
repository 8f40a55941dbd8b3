"""Starts the kernel. Jupyter runs this, as share/jupyter/kernels/modeldsl/kernel.json tells it."""

from importlib.util import find_spec

if not find_spec("ipykernel"):
    raise SystemExit('The modeldsl kernel needs its extra: pip install "modeldsl[jupyter]"')

from ipykernel.kernelapp import IPKernelApp

from modeldsl.frontends.notebook.kernel import ModelDslKernel

IPKernelApp.launch_instance(kernel_class=ModelDslKernel)
