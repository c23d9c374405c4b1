"""Builds csrc/ once per SIMD variant, and every .pyx under fastme/ against the result."""

import os
import platform
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

WERROR = ["-Werror"] if os.environ.get("FASTME_WERROR") else []
# -fwrapv is among Python's own flags and blocks loop optimisations.
KERNEL_FLAGS = ["-std=gnu11", "-O3", "-fno-wrapv", "-fno-math-errno", "-fvisibility=hidden"]
KERNEL_FLAGS += ["-Wall", "-Wextra", *WERROR]
CYTHON_FLAGS = ["-O3", "-g0", *WERROR]
SANITIZERS = []
if names := os.environ.get("FASTME_SANITIZE"):  # see .ci/sanitized; -O3 would be slow to build
    SANITIZERS = [f"-fsanitize={names}", "-fno-sanitize-recover=all"]
    KERNEL_FLAGS += ["-O1", "-g1", "-DFM_EXACT_BUFFERS", *SANITIZERS]
    CYTHON_FLAGS += ["-O0", "-g1", "-DFM_EXACT_BUFFERS", *SANITIZERS]
VARIANTS = {"base": []}
if platform.machine() == "x86_64" and "universal" not in sysconfig.get_platform():
    VARIANTS["avx2"] = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
MACROS = [("FM_HAS_AVX2", str(int("avx2" in VARIANTS)))]
KERNEL_FILES = sorted(glob("csrc/*.[ch]"))


class BuildWithKernels(build_ext):
    def build_extensions(self) -> None:
        sources = [path for path in KERNEL_FILES if path.endswith(".c")]
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(self.compile_kernel, s, v) for s in sources for v in VARIANTS]
        archive = os.path.join(self.build_temp, "libkernels.a")
        if os.path.exists(archive):
            os.remove(archive)
        self.compiler.create_static_lib([job.result() for job in jobs], "kernels", self.build_temp)
        for extension in self.extensions:
            extension.extra_objects = [archive]
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def compile_kernel(self, source: str, variant: str) -> str:
        return self.compiler.compile(
            [source],
            output_dir=os.path.join(self.build_temp, variant),
            macros=[*MACROS, ("FM_VARIANT", variant)],
            extra_postargs=KERNEL_FLAGS + VARIANTS[variant],
        )[0]


extensions = [
    Extension(
        path.removesuffix(".pyx").replace(os.sep, "."),
        [path],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=[*MACROS, ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=CYTHON_FLAGS,
        extra_link_args=SANITIZERS,
        depends=KERNEL_FILES,
    )
    for path in sorted(glob("fastme/**/*.pyx", recursive=True))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
    ),
    cmdclass={"build_ext": BuildWithKernels},
)
