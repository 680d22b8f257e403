# Completion of gridtune and gridtuned for bash. It runs neither, so Tab never starts a daemon.
# shellcheck shell=bash

_gridtune() {
  local typed=$2 previous=$3 command=${1##*/} word
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $command in
      gridtune | 'gridtune plugin' | 'gridtune schedule')
        [[ $word == -* ]] || command+=" $word"
        ;;
    esac
  done

  local sweep='--size --exhaustive --cold --counters --budget --evaluations'
  local commands='' flags='' files=false
  case $command in
    gridtuned) flags='--system --on-demand --ready-fd --ends-with --version' ;;
    gridtune)
      commands='doctor record init plugin tune check replay query list show report export import fleet'
      commands+=' schedule auto pin unpin history rollback forget backup restore jobs cancel status stop'
      flags=--version
      ;;
    'gridtune plugin' | 'gridtune schedule') commands='add list remove' ;;
    'gridtune record') flags='--tune --kernel -o --output --limit --device' files=true ;;
    'gridtune init') flags='--kernel -o --output' files=true ;;
    'gridtune plugin add') flags=--bundled files=true ;;
    'gridtune tune') flags="$sweep --seed --device --part --detach" files=true ;;
    'gridtune check') flags='--size --device' files=true ;;
    'gridtune replay') flags='--evaluations --seed --part' files=true ;;
    'gridtune list') flags=--csv ;;
    'gridtune show') flags='--size --device --csv' ;;
    'gridtune report') flags='-o --output' ;;
    'gridtune pin') flags='--size --device --block --blocks-per-sm' ;;
    'gridtune query' | 'gridtune unpin' | 'gridtune history' | 'gridtune rollback' | \
      'gridtune forget') flags='--size --device' ;;
    'gridtune export') flags='-o --output --table --recording --t4 --wisdom --size --device' ;;
    'gridtune fleet')
      flags="$sweep -o --output --tasks --sbatch --settings --replay --dry-run --rerun --wait"
      files=true
      ;;
    'gridtune auto') commands='on off' ;;
    'gridtune backup') flags='-o --output' files=true ;;
    'gridtune restore' | 'gridtune import') files=true ;;
    'gridtune schedule add') flags="$sweep --device --every --cron" ;;
  esac
  [[ $command == gridtuned ]] || flags+=' --json --system'

  COMPREPLY=()
  case $previous in
    --size | --budget | --device | --every | --evaluations | --seed | --ready-fd) return ;;
    --cron | --block | --blocks-per-sm | --part | --tasks | --sbatch | --ends-with) return ;;
    --kernel | --limit) return ;;
    -o | --output) files=true ;;
  esac
  if [[ $typed == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags -h --help" -- "$typed")
  elif $files; then
    compopt -o default
  else
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$typed")
  fi
}

complete -F _gridtune gridtune gridtuned
