"""Runs both benches under VUnit."""

from pathlib import Path

from vunit import VUnit

project = VUnit.from_argv(compile_builtins=False)
project.add_vhdl_builtins()
project.add_library("lib").add_source_files(Path(__file__).parent / "*.vhd")
project.main()
