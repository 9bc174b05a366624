"""hip_from_python.py dlsym|resolver CODE LIBRARY...

Loads the libraries, each with RTLD_LOCAL, and runs a kernel from the file CODE on the last one.
"""

import ctypes
import sys
from ctypes import byref, c_size_t, c_void_p
from typing import Any

route, code, *paths = sys.argv[1:]
hip = [ctypes.CDLL(path, ctypes.RTLD_LOCAL) for path in paths][-1]


def call(name: str, *arguments: Any) -> None:
    function: Any = hip[name]
    if route == "resolver":
        found = c_void_p()
        assert hip.hipGetProcAddress(name.encode(), byref(found), 603, c_size_t(0), None) == 0
        function = type(function)(found.value)
    assert function(*arguments) == 0, name


device, module, kernel = c_void_p(), c_void_p(), c_void_p()
assert not hasattr(hip, "hipLaunchKernelExC"), "a hook shows for a function that the runtime lacks"
call("hipMalloc", byref(device), c_size_t(512))
call("hipMemcpy", device, bytes(512), c_size_t(512), 1)
with open(code, "rb") as file:
    image = file.read()
call("hipModuleLoadData", byref(module), image)
call("hipModuleGetFunction", byref(kernel), module, b"tiled")
params = (c_void_p * 1)(ctypes.addressof(device))
call("hipModuleLaunchKernel", kernel, 1, 1, 1, 128, 1, 1, 0, None, params, None)
call("hipDeviceSynchronize")
call("hipFree", device)
