"""The sampler's errors on the simulated kernel: the table of docs/counting.md."""
from support import paths, process

if __name__ == "__main__":
    print(process.run(paths.built("sim/measure-accuracy")).stdout, end="")
