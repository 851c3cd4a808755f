" Builds the host in the plugin's folder, in the background.

let s:building = 0

function! misar#install#start() abort
  let l:folder = g:misar#host#checkout
  if !misar#is_supported()
    return
  elseif s:building
    return misar#status#echo('Misar is being built already.', 'info')
  elseif !filereadable(l:folder . '/Cargo.toml')
    return misar#status#echo('This copy came with the misar binary. `cargo install` updates both.', 'info')
  endif
  let l:cargo = executable('cargo') ? 'cargo' : expand('~/.cargo/bin/cargo')
  if !executable(l:cargo)
    return misar#status#echo('Misar needs Rust 1.95 and a C compiler to build: see rustup.rs.', 'error')
  endif
  let [s:building, s:said, s:rest] = [1, [], '']
  let l:argv = [l:cargo, 'build', '--release', '--locked', '--color', 'never', '--target-dir', l:folder . '/target']
  let l:options = {'cwd': l:folder, 'env': {'CARGO_TERM_PROGRESS_WHEN': 'always', 'CARGO_TERM_PROGRESS_WIDTH': '80'}}
  if has('nvim')
    call jobstart(l:argv, extend(l:options, {'on_stderr': {_, lines -> s:hear(join(lines, "\n"))}, 'on_exit': {_, status -> s:finish(status)}}))
  else
    " Vim may tell of the exit before it has handed over the last output.
    let l:End = {_, status -> timer_start(100, {_ -> s:finish(status)})}
    let s:job = job_start(l:argv, extend(l:options, {'err_mode': 'raw', 'err_cb': {_, text -> s:hear(text)}, 'exit_cb': l:End}))
  endif
  call s:show('starting')
endfunction

function! s:show(progress) abort
  silent! call misar#native#call('draw', 'notice', empty(a:progress) ? '' : ' Misar is building: ' . a:progress . ' ')
endfunction

function! s:hear(text) abort
  let l:lines = split(s:rest . a:text, "[\r\n]", 1)
  let s:rest = remove(l:lines, -1)
  let l:steps = filter(map(copy(l:lines), {_, line -> matchstr(line, 'Building \[.*\] \zs\d\+/\d\+')}), '!empty(v:val)')
  let s:said += filter(l:lines, {_, line -> line !~# '^\s*\%(Building\|Compiling\|Download\|Fetch\|$\)'})
  if !empty(l:steps)
    call s:show(l:steps[-1] . ' steps')
  endif
endfunction

function! s:finish(status) abort
  let s:building = 0
  call s:show('')
  if a:status != 0
    call misar#scratch#create('misar://build', s:said)
    call misar#status#echo('Misar did not build (:sb misar://build): ' . get(filter(copy(s:said), 'v:val =~# "^error"'), 0, ''), 'error')
  else
    call misar#status#echo(misar#host#retire() ? 'Misar is built.' : 'Misar is built. Restart the editor to use it.', 'info')
  endif
endfunction
