"""Which of several CUDA toolkits the build takes its headers from."""

import os

import harness

UNSET = {"CUDA_INCLUDE": "", "CUDA_HOME": "", "CONDA_PREFIX": ""}


class Headers(harness.TestCase):
    def toolkit(self, name, version, below="include"):
        """Returns its root."""
        include = self.directory / name / below
        include.mkdir(parents=True)
        (include / "cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
        (include / "cudaTypedefs.h").touch()
        return self.directory / name

    def setUp(self):
        super().setUp()
        self.system = self.toolkit("system", 13000)
        (self.system / "bin").mkdir()
        (self.system / "bin/nvcc").touch(0o755)
        self.env = {**UNSET, "PATH": f"{self.system}/bin:{os.environ['PATH']}"}

    def found(self, *oldest, status=0, **env):
        return harness.run([harness.ROOT / "packaging/setup/cuda-include.sh", *oldest],
                           env={**self.env, **env}, status=status).stdout.strip()

    def test_cuda_home_wins_if_it_is_new_enough(self):
        home, conda = self.toolkit("home", 12000), self.toolkit("conda", 13000)
        self.assertEqual(self.found(CUDA_HOME=home, CONDA_PREFIX=conda), f"{home}/include")
        self.assertEqual(self.found(13, CUDA_HOME=home), f"{self.system}/include")
        self.assertEqual(self.found(CUDA_HOME=self.toolkit("old", 11080)), f"{self.system}/include")

    def test_conda_comes_before_the_system(self):
        conda = self.toolkit("conda", 12090, "targets/sbsa-linux/include")
        self.assertEqual(self.found(CONDA_PREFIX=conda), f"{conda}/targets/sbsa-linux/include")

    def test_cuda_include_is_the_only_place(self):
        include = self.toolkit("given", 12000) / "include"
        self.assertEqual(self.found(CUDA_INCLUDE=include), str(include))
        self.assertEqual(self.found(13, CUDA_INCLUDE=include, status=1), "")
