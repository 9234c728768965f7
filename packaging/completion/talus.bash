# shellcheck shell=bash
# Completion for bash. talus says what may come next, and where it offers nothing bash completes a file's name.
_talus() {
    local program=${1/#\~\//$HOME/}
    mapfile -t COMPREPLY < <("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
    COMPREPLY=("${COMPREPLY[@]#*=}") # bash replaces only what follows an equals sign
}
complete -o default -F _talus talus
