# Sourced by tests/run and tests/lint: puts the programs that they need on PATH, installing what is missing.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/misar-tools

# from_conda FOLDER PROGRAM PACKAGE...
from_conda() {
  local folder=$tools/$1 program=$2
  shift 2
  [ -x "$folder/bin/$program" ] || micromamba create -y -q -p "$folder" -c conda-forge "$@" >&2
  echo "$folder/bin/$program"
}

# neovim_release TAG
neovim_release() {
  local folder=$tools/nvim-release-$1 system asset
  case $(uname -s) in Darwin) system=macos ;; *) system=linux ;; esac
  asset=nvim-$system-$(uname -m | sed s/aarch64/arm64/).tar.gz
  if [ ! -x "$folder/bin/nvim" ]; then
    mkdir -p "$folder"
    curl -fsSL "https://github.com/neovim/neovim/releases/download/$1/$asset" | tar -xz --strip-components 1 -C "$folder"
  fi
  echo "$folder/bin/nvim"
}

has() { command -v "$1" >/dev/null; }

# Prints the path of a Neovim of 0.10 or later.
neovim() {
  if has nvim && nvim --clean --headless --cmd "exe has('nvim-0.10') ? 'quit' : 'cquit'" </dev/null; then
    command -v nvim
  elif has micromamba; then
    from_conda nvim nvim 'nvim>=0.10'
  else
    neovim_release stable
  fi
}

# This build does not run with the newer libraries that it claims to accept.
oldest_packages=(nvim=0.10.0 'unibilium<2.1.2' 'libtree-sitter<0.25')

oldest_neovim() {
  if has micromamba; then from_conda nvim-0.10 nvim "${oldest_packages[@]}"; else neovim_release v0.10.4; fi
}

# Prints the path of a Vim that Misar supports.
vim_9() {
  local check="exe has('patch-9.0.0438') && has('job') && has('textprop') && has('terminal') ? 'quit' : 'cquit'"
  if has vim && vim --clean -es --cmd "$check" </dev/null; then
    command -v vim
  elif has micromamba; then
    from_conda vim vim 'vim>=9.1'
  else
    echo "The tests need Vim 9.0.0438 or later: install it, or micromamba to fetch it." >&2
    return 1
  fi
}

# Prints a PATH with the real programs that the tests drive: MCP servers, language servers, pytest and debuggers.
peers() {
  local node=$tools/node python=$tools/python lua lldb=
  [ -x "$node/node_modules/.bin/mcp-server-everything" ] ||
    npm install --silent --no-fund --no-audit --prefix "$node" @modelcontextprotocol/server-{filesystem,everything}@2026.8.31 >&2
  # Later releases of GitPython refuse any git before 2.52.
  [ -x "$python/bin/mcp-server-git" ] ||
    { python3 -m venv "$python" && "$python/bin/pip" install -q mcp-server-git==2026.10.19 'gitpython<3.2' pytest debugpy; } >&2
  [ -x "$python/bin/ruff" ] || "$python/bin/pip" install -q ruff >&2
  lua=$(lua_tools)
  if ! has lldb-dap; then
    has micromamba || { echo "Install lldb-dap, or micromamba to fetch it." >&2; return 1; }
    lldb=:$(dirname "$(from_conda lldb lldb-dap lldb)")
  fi
  echo "$node/node_modules/.bin:$python/bin:$PATH:$lua$lldb"
}

# Prints the folder of stylua, selene and lua-language-server.
lua_tools() {
  if has stylua && has selene && has lua-language-server; then
    dirname "$(command -v selene)"
  elif has micromamba; then
    dirname "$(from_conda lint selene stylua selene lua-language-server)"
  else
    echo "Install stylua, selene and lua-language-server, or micromamba to fetch them." >&2
    return 1
  fi
}

# Prints the path of vint. It imports pkg_resources, which later releases of setuptools lack.
vim_linter() {
  local python=$tools/vint
  [ -x "$python/bin/vint" ] ||
    { python3 -m venv "$python" && "$python/bin/pip" install -q vim-vint==0.3.21 'setuptools<80'; } >&2
  echo "$python/bin/vint"
}
