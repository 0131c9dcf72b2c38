# shellcheck shell=sh
# Installs programs from conda-forge into the build folder. Sourced from the top of the repository.

tools=$(realpath -m "${CARGO_TARGET_DIR:-target}/tools")

# use_tools NAME PACKAGE...: puts the packages first on PATH, installing them on first use.
use_tools() {
    prefix=$tools/$1
    shift
    # An installation cannot be moved, so its place is part of what must match.
    if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$prefix $*" ]; then
        if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
            echo "Cannot install $*: micromamba, mamba or conda must be on PATH." >&2
            return 1
        fi
        echo "Installing $* into $prefix" >&2
        rm -rf "$prefix"
        CONDA_PKGS_DIRS=$tools/packages \
            "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 || return 1
        echo "$prefix $*" >"$prefix/installed"
    fi
    PATH=$prefix/bin:$PATH
}

# Each of these succeeds when the simulator can be run, installed here or else already on PATH.
use_icarus() {
    use_tools icarus iverilog=13_0 || iverilog -V 2>/dev/null | grep -q 'version 13\.0'
}

use_verilator() {
    # Its FST writer is compiled against these.
    if use_tools packers lz4-c zlib; then
        # Only Verilator's makefiles read USER_CPPFLAGS. Setting CPATH would make Cargo compile slang again.
        export USER_CPPFLAGS="-I$prefix/include" LIBRARY_PATH="$prefix/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
        export LD_RUN_PATH="$prefix/lib"
    fi
    use_tools verilator verilator=5.052 || verilator --version 2>/dev/null | grep -q '^Verilator 5\.052'
}

# Exports UVM_HOME, unless it is set. The one package that has UVM is the source of Debian testing's Verilator, whose
# tests hold UVM 2020 and 2017, each as one file. Verilator needs z3 to solve constraints.
use_uvm() {
    use_tools z3 libz3=5.1.0 || has_programs z3 || return 1
    [ -z "${UVM_HOME:-}" ] || return 0
    [ -d "$tools/uvm" ] || (unpack_uvm) >&2 || return 1
    export UVM_HOME="$tools/uvm"
}

# apt works in a folder of its own here, so this needs no root and changes nothing on the machine.
unpack_uvm() {
    has_programs apt-get || return 1
    echo "Installing UVM into $tools/uvm"
    mkdir -p "$tools" && work=$(mktemp -d "$tools/uvm.XXXXXX") && cd "$work" || return 1
    trap 'rm -rf "$work"' EXIT
    # shellcheck disable=SC2016 # apt fills this in
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$') || return 1
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror testing main" >sources.list
    mkdir -p lists/partial uvm
    set -- -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work"
    apt-get "$@" update && apt-get "$@" source --download-only verilator &&
        tar -xf verilator_*.orig.tar.* -C uvm --strip-components=4 --wildcards '*/test_regress/t/uvm/*' &&
        mv -T uvm "$tools/uvm"
}

use_slang() {
    use_tools slang pyslang=11.0
}

# python_with NAME PACKAGE...: a Python environment with packages from PyPI, whose folder is left in $prefix.
python_with() {
    use_tools python python=3.11 pip || return 1
    prefix=$tools/$1
    shift
    [ "$(cat "$prefix/installed" 2>/dev/null)" != "$prefix $*" ] || return 0
    echo "Installing $* into $prefix" >&2
    "$tools/python/bin/python" -m venv --clear "$prefix" && "$prefix/bin/pip" install --quiet "$@" >&2 || return 1
    echo "$prefix $*" >"$prefix/installed"
}

# Exports the folder of an environment for each version of cocotb. The later one has VUnit too.
use_cocotb() {
    own_path=$PATH
    python_with cocotb-1 cocotb==1.9.2 pytest==9.2.0 pytest-xdist==3.9.0 && export COCOTB_1_ENV="$prefix" &&
        python_with cocotb-2 cocotb==2.1.0 pytest==9.2.0 pytest-xdist==3.9.0 vunit_hdl==4.7.1 &&
        export COCOTB_2_ENV="$prefix"
    installed=$?
    PATH=$own_path
    return $installed
}

use_ghdl() {
    has_programs ghdl || install_debian ghdl
}

use_jq() {
    use_tools jq jq=1.8 || has_programs jq
}

# Slurm's daemons need root, and come from Debian. The test starts its own, with a private configuration. They
# listen on the address of the host's name, which must therefore be a loopback one.
use_slurm() {
    [ "$(id -u)" -eq 0 ] || return 1
    getent ahostsv4 "$(uname -n)" | head -n 1 | grep -q '^127\.' || return 1
    PATH=$PATH:/usr/sbin
    has_programs slurmctld slurmd sbatch munged || install_debian slurmctld slurmd slurm-client munge
}

use_chromium() {
    has_programs chromium || install_debian chromium
}

has_programs() {
    for program; do
        command -v "$program" >/dev/null || return 1
    done
}

install_debian() {
    [ "$(id -u)" -eq 0 ] && has_programs apt-get || return 1
    echo "Installing $* with apt-get" >&2
    apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# This also brings vcd2fst.
use_gtkwave() {
    use_tools gtkwave gtkwave=3.3.121 || has_programs gtkwave vcd2fst
}

use_xvfb() {
    has_programs gtkwave && { has_programs xvfb-run xauth || install_debian xvfb xauth; }
}
