" Builds the host in the plugin's folder, in the background.

let s:install = g:misar#tables#install
let g:misar#install#building = 0

function! misar#install#start() abort
  let l:folder = g:misar#tables#folder
  let l:cargo = executable('cargo') ? 'cargo' : expand('~/.cargo/bin/cargo')
  if !misar#commands#is_supported()
    return
  elseif g:misar#install#building
    return misar#status#echo(s:install.under_way, 'info')
  elseif !filereadable(l:folder . '/Cargo.toml')
    return misar#status#echo(s:install.embedded, 'info')
  elseif !executable(l:cargo)
    return misar#status#echo(s:install.no_cargo, 'error')
  endif
  let g:misar#install#building = 1
  let s:build = {'said': [], 'rest': '', 'steps': [], 'started': reltime()}
  execute 'silent! helptags' fnameescape(l:folder . '/doc')
  let l:options = {'cwd': l:folder, 'env': s:install.environment, 'err_mode': 'raw', 'err_cb': function('s:hear')}
  " Vim may tell of the exit before it has handed over the last output.
  let l:options.exit_cb = {_, status -> timer_start(100, {_ -> s:finish(status)})}
  let s:build.job = job_start([l:cargo] + s:install.arguments + [l:folder . '/target'], l:options)
  let s:build.ticker = timer_start(1000, function('s:show_progress'), {'repeat': -1})
  call s:show_progress()
endfunction

function! s:show_progress(...) abort
  let l:steps = s:build.steps
  let l:stage = s:install.fetching
  if !empty(l:steps)
    let l:stage = l:steps[0] + s:install.slow_steps >= l:steps[1] ? s:install.optimising : join(l:steps, '/')
  endif
  let l:seconds = float2nr(reltimefloat(reltime(s:build.started)))
  call s:show(printf(s:install.progress, l:stage, l:seconds / 60, l:seconds % 60))
endfunction

" A hidden question has the corner first.
function! s:show(text) abort
  if empty(misar#panel#corner_text())
    silent! call misar#popup#notice(a:text)
  endif
endfunction

function! s:hear(_, text) abort
  let l:lines = split(s:build.rest . a:text, "[\r\n]", 1)
  let s:build.rest = remove(l:lines, -1)
  for l:line in l:lines
    let l:steps = matchlist(l:line, s:install.steps_pattern)
    if !empty(l:steps)
      let s:build.steps = l:steps[1:2]
    elseif l:line !~# s:install.noise_pattern
      call add(s:build.said, l:line)
    endif
  endfor
endfunction

function! s:finish(status) abort
  let g:misar#install#building = 0
  call timer_stop(s:build.ticker)
  call s:show('')
  if a:status != 0
    call misar#scratch#create('misar://build', s:build.said)
    call misar#status#echo(printf(s:install.failed, matchstr(s:build.said, '\C^error')), 'error')
  else
    call misar#status#echo(misar#host#renew() ? s:install.built : s:install.needs_restart, 'info')
  endif
endfunction
