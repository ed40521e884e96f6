# shellcheck shell=bash
# Completes phasor in bash. Where the program has nothing to offer, the word is a file name.
_phasor() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=('')
  # Bash replaces only what follows the word's last = or :.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("${word#"$kept"}")
  done < <(phasor __complete "${words[@]:1}")
}
complete -o default -F _phasor phasor
