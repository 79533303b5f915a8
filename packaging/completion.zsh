#compdef cordon
# Completion for cordon. Options come from its --help, so they match the installed version.
local -a subcommand
if (( CURRENT > 2 )); then subcommand=($words[2]); fi
local separator=${words[(i)--]}

if (( separator < CURRENT )); then
  shift separator words
  (( CURRENT -= separator ))
  _normal
  return
fi
if [[ $subcommand == (audit|policy) || $words[3] == clean ]] && (( CURRENT > 3 )); then subcommand+=($words[3]); fi
case $words[CURRENT-1]:$words[CURRENT]:$CURRENT:$subcommand in
  *:-*) compadd -- $($words[1] $subcommand --help 2>/dev/null | sed -n 's/^  \(-h,\)\?\(--[a-z-]\+\).*/\2/p') ;;
  --mode:*) compadd review fix ;;
  --format:*) compadd text markdown html json ;;
  --allow-host:*) compadd @npm @pypi @crates @go @maven @rubygems @nuget @composer @apt ;;
  *:2:) compadd init run claude codex gemini diff apply undo runs audit policy doctor ;;
  *:3:runs) compadd clean ;;
  *:3:audit) compadd show verify learn ;;
  *:3:policy) compadd show check explain ;;
  *) _files ;;
esac
