" Builds the host in the plugin's folder, in the background.
scriptencoding utf-8

let misar#install#building = 0

function! misar#install#start() abort
  let l:folder = g:misar#host#checkout
  if !misar#is_supported()
    return
  elseif g:misar#install#building
    return misar#status#echo('Misar is being built already.', 'info')
  elseif !filereadable(l:folder . '/Cargo.toml')
    return misar#status#echo('This copy came with the misar binary. `cargo install` updates both.', 'info')
  endif
  let l:cargo = executable('cargo') ? 'cargo' : expand('~/.cargo/bin/cargo')
  if !executable(l:cargo)
    return misar#status#echo('Misar needs Rust 1.100 and a C compiler to build: see rustup.rs.', 'error')
  endif
  let [g:misar#install#building, s:said, s:rest, s:steps, s:started] = [1, [], '', [], reltime()]
  execute 'silent! helptags' fnameescape(l:folder . '/doc')
  let l:argv = [l:cargo, 'build', '--release', '--locked', '--color', 'never', '--target-dir', l:folder . '/target']
  let l:options = {'cwd': l:folder, 'env': {'CARGO_TERM_PROGRESS_WHEN': 'always', 'CARGO_TERM_PROGRESS_WIDTH': '80'}}
  if has('nvim')
    call jobstart(l:argv, extend(l:options, {'on_stderr': {_, lines -> s:hear(join(lines, "\n"))}, 'on_exit': {_, status -> s:finish(status)}}))
  else
    " Vim may tell of the exit before it has handed over the last output.
    let l:End = {_, status -> timer_start(100, {_ -> s:finish(status)})}
    let s:job = job_start(l:argv, extend(l:options, {'err_mode': 'raw', 'err_cb': {_, text -> s:hear(text)}, 'exit_cb': l:End}))
  endif
  let s:ticker = timer_start(1000, function('s:show_progress'), {'repeat': -1})
  call s:show_progress()
endfunction

" The last two steps take as long as all the others, so the time shows that it has not hung.
function! s:show_progress(...) abort
  let l:stage = empty(s:steps) ? 'fetching' : s:steps[0] + 2 >= s:steps[1] ? 'optimising' : join(s:steps, '/')
  let l:seconds = float2nr(reltimefloat(reltime(s:started)))
  call s:show(printf(' Misar is building: %s · %d:%02d ', l:stage, l:seconds / 60, l:seconds % 60))
endfunction

" A hidden question has the corner first.
function! s:show(text) abort
  if !misar#panel#hides_question()
    silent! call misar#native#call('draw', 'notice', a:text)
  endif
endfunction

function! s:hear(text) abort
  let l:lines = split(s:rest . a:text, "[\r\n]", 1)
  let s:rest = remove(l:lines, -1)
  for l:line in l:lines
    let l:steps = matchlist(l:line, 'Building \[.*\] \(\d\+\)/\(\d\+\)')
    if !empty(l:steps)
      let s:steps = l:steps[1:2]
    elseif l:line !~# '^\s*\%(Building\|Compiling\|Download\|Fetch\|$\)'
      call add(s:said, l:line)
    endif
  endfor
endfunction

function! s:finish(status) abort
  let g:misar#install#building = 0
  call timer_stop(s:ticker)
  call s:show('')
  if a:status != 0
    call misar#scratch#create('misar://build', s:said)
    call misar#status#echo('Misar did not build (:sb misar://build): ' . get(filter(copy(s:said), 'v:val =~# "^error"'), 0, ''), 'error')
  else
    call misar#status#echo(misar#host#renew() ? 'Misar is built.' : 'Misar is built. Restart the editor to use it.', 'info')
  endif
endfunction
