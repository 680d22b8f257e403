#compdef gridtune gridtuned
# Completion for zsh. It runs neither program, so Tab never starts a daemon.

local command=${1:-$service} curcontext=$curcontext context state state_descr line
local -A opt_args
local -a commands specs
local device='--device[choose the GPU]:device: '
local -a selection=('--size[give the problem size]:size: ' $device ':kernel: ')
local -a sweep=(
  '*--size[tune this size]:size: '
  '--exhaustive[time every candidate]'
  '--cold[evict L2 before each launch]'
  '--counters[read hardware counters]'
  '--budget[end with the best so far after this time]:time: '
  '--evaluations[measure at most this many variants per size]:count: '
)
local plugins='_files -g "*.(so|toml|json|capture)"'
local devices='*--device[use these GPUs, or all]:devices: '
local part='--part[take only this share of the sizes]:part: '

case $command in
  gridtuned)
    specs=(
      '--system[serve the whole machine]'
      '--on-demand[exit when idle]'
      '--ready-fd[report the start on this descriptor]:descriptor: '
      '--ends-with[stop when this process has ended]:process: '
      '--version[print the version]'
    ) ;;
  gridtune)
    specs=('--version[print the version]')
    commands=(
      'doctor:say what works on this machine'
      'record:survey or tune the kernels of any program'
      'init:write a manifest for a kernel'
      'plugin:add, list or remove plugins'
      'tune:find, verify and serve the fastest launches'
      'check:verify every launch that a contract allows'
      'replay:search a recording'
      'query:print the launch that a client gets'
      'list:list the kernels and what is tuned'
      'show:show winners and a heat map'
      'report:write one HTML page of all results'
      'pin:hold the winners, or verify and hold a policy'
      'unpin:let sweeps replace pinned winners again'
      'history:list what has been served, and when'
      'rollback:serve the policy that came before'
      'forget:stop serving winners'
      'export:write results or a frozen table'
      'import:merge exported results'
      'fleet:tune as a Slurm job array'
      'auto:turn tuning on demand on or off'
      'schedule:add, list or remove repeated sweeps'
      'backup:write the database and the plugins to one file'
      'restore:put a backup in the place of all that the daemon holds'
      'jobs:list the jobs'
      'cancel:cancel a job'
      'status:show the state of the daemon'
      'stop:stop the daemon'
    ) ;;
  'gridtune plugin')
    commands=('add:register plugins' 'list:list the plugins' 'remove:remove a plugin') ;;
  'gridtune schedule')
    commands=('add:repeat a sweep' 'list:list the schedules' 'remove:remove a schedule') ;;
  'gridtune record')
    specs=(
      '--tune[capture the heaviest kernels, and advise]'
      '*--kernel[capture this kernel]:kernel: '
      '(-o --output)'{-o,--output}'[keep the captures in this folder]:folder:_files -/'
      '--limit[capture at most this much memory]:bytes: '
      $device
      '*:program:_files'
    ) ;;
  'gridtune init')
    specs=(
      '--kernel[choose among several kernels]:kernel: '
      '(-o --output)'{-o,--output}'[write this manifest]:file:_files'
      ':source:_files -g "*.(cu|cuh|ptx|cubin)"'
    ) ;;
  'gridtune plugin add')
    specs=('--bundled[add the plugins that come with gridtune]' '*:plugin:'$plugins) ;;
  'gridtune plugin remove')
    specs=(':plugin: ') ;;
  'gridtune tune')
    specs=(
      $sweep $devices $part
      '--seed[choose the first variants]:seed: '
      '--detach[queue the job and return]'
      '*:kernel or plugin:'$plugins
    ) ;;
  'gridtune fleet')
    specs=(
      $sweep
      '(-o --output)'{-o,--output}'[work in this folder]:folder:_files -/'
      '--tasks[split into this many tasks]:count: '
      '*--sbatch[pass this option to sbatch]:option: '
      '--settings[give the tasks these settings]:file:_files'
      '--replay[use a recording in place of GPUs]:recording:_files'
      '--dry-run[print the scripts]'
      '--rerun[submit the failed tasks again]'
      '--wait[return once the results are merged]'
      '*:kernel or plugin:'$plugins
    ) ;;
  'gridtune import')
    specs=('*:export:_files') ;;
  'gridtune auto')
    specs=(':state:(on off)') ;;
  'gridtune check')
    specs=('*--size[check this size]:size: ' $device '*:plugin or kernel:'$plugins) ;;
  'gridtune replay')
    specs=(
      '--evaluations[time at most this many launches per size]:count: '
      '--seed[choose among the recorded samples]:seed: '
      $part
      ':recording:_files'
      '*:kernel:()'
    ) ;;
  'gridtune '(query|unpin|history|rollback|forget))
    specs=($selection) ;;
  'gridtune pin')
    specs=($selection '--block[pin this block]:block: ' '--blocks-per-sm[cap its grid]:number: ') ;;
  'gridtune list')
    specs=('--csv[print the winners as CSV]') ;;
  'gridtune show')
    specs=($selection '--csv[print the measurements as CSV]') ;;
  'gridtune report')
    specs=('(-o --output)'{-o,--output}'[write this file]:file:_files') ;;
  'gridtune export')
    specs=(
      '(-o --output)'{-o,--output}'[write this file]:file:_files'
      '--table[write the winners as a frozen table]'
      '--recording[write only the exhaustive sweeps]'
      '--t4[write T4 results]'
      '--size[take this size for T4]:size: '
      '--wisdom[write wisdom for Kernel Launcher]'
      $device
      '*:kernel:()'
    ) ;;
  'gridtune backup')
    specs=('(-o --output 1)'{-o,--output}'[write this file]:file:_files' '1:file:_files') ;;
  'gridtune restore')
    specs=(':backup:_files') ;;
  'gridtune schedule add')
    specs=(
      $sweep $devices
      '--every[repeat at this interval]:time: '
      '--cron[repeat at these times]:expression: '
      '*:kernel:()'
    ) ;;
  'gridtune schedule remove' | 'gridtune cancel')
    specs=(':id: ') ;;
esac

specs+=('(- *)'{-h,--help}'[print help]')
[[ $command == gridtuned ]] ||
  specs+=('--json[print one JSON object]' '--system[use the machine-wide daemon]')
(( $#commands )) && specs+=(':command:->command' '*::argument:->argument')

_arguments -C $specs && return
case $state in
  command) _describe command commands ;;
  argument) _gridtune "$command $words[1]" ;;
  *) return 1 ;;
esac
