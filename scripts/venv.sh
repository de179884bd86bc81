# Sourced by the other scripts: enter the checkout, and a virtual environment that has the
# requirement in $1. It is .venv unless $VENV names another, and is made on first use.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV="${VENV:-$PWD/.venv}"
[ -x "$VENV/bin/python" ] || "${PYTHON:-python3}" -m venv "$VENV"
export PATH="$VENV/bin:$PATH"
stamp="$VENV/installed$1"
if ! cmp -s pyproject.toml "$stamp"; then
    python -m pip install --quiet --disable-pip-version-check --editable "$1"
    cp pyproject.toml "$stamp"
fi
