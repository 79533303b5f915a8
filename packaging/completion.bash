# shellcheck shell=bash
# Completion for cordon. Options come from its --help, so they match the installed version.
_cordon() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices
  local command=("${COMP_WORDS[@]:1:COMP_CWORD>1}")
  COMPREPLY=()
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    if [ "$previous" = -- ]; then mapfile -t COMPREPLY < <(compgen -c -- "$current"); fi
    return 0
  fi
  if [[ ${command[*]} == audit || ${command[*]} == policy || ${COMP_WORDS[2]:-} == clean ]] && ((COMP_CWORD > 2)); then command+=("${COMP_WORDS[2]}"); fi
  case $previous:$current in
    *:-*) choices=$("$1" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-h,\)\?\(--[a-z-]\+\).*/\2/p') ;;
    --mode:*) choices="review fix" ;;
    --format:*) choices="text markdown html json" ;;
    --allow-host:*) choices="@npm @pypi @crates @go @maven @rubygems @nuget @composer @apt" ;;
    *)
      case $COMP_CWORD:${command[*]} in
        1:) choices="init run claude codex gemini diff apply undo runs audit policy doctor" ;;
        2:runs) choices=clean ;;
        2:audit) choices="show verify learn" ;;
        2:policy) choices="show check explain" ;;
        *) return 0 ;;
      esac
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _cordon cordon
