# shellcheck shell=bash
# Netlib's BLAS testers in a version that has GEMMT. Sourced from the root of the tree.

private_netlib_home=$PWD/.cache/netlib

# Debian 12's are too old, and Debian 13's run there as they are. They come from the system's own mirror, through apt
# with lists of its own, so their signatures are checked and the system's packages stay as they were.
install_netlib() (
  local mirror work
  if grep -qs GEMMTR {,"$private_netlib_home"}/usr/lib/*/blas/dblat3.in || ! command -v apt-get >/dev/null; then return; fi
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || return
  echo "Unpacking Debian 13's BLAS testers into $private_netlib_home"
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  cd "$work" && mkdir lists sources || return
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources/trixie.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources" -o "Dir::Cache=$work"
    -o "Dir::State::Lists=$work/lists" -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && "${apt[@]}" download libblas3/trixie libblas-test/trixie &&
    dpkg-deb --extract libblas3_*.deb unpacked && dpkg-deb --extract libblas-test_*.deb unpacked &&
    mkdir -p "${private_netlib_home%/*}" && mv -T unpacked "$private_netlib_home"
)
