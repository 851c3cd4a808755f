" Window moves that leave the user's cursor and mode alone unless asked.

" The value of an expression in another window.
function! misar#window#evaluate(window, expression) abort
  let l:values = []
  call win_execute(a:window, 'call add(l:values, eval(a:expression))')
  return get(l:values, 0)
endfunction

function! s:split_here(command) abort
  execute 'silent noautocmd keepalt' a:command
  if &diff
    diffoff
  endif
  call misar#window#set_options(win_getid(), {'winfixbuf': 0})
  return win_getid()
endfunction

" Splits `parent` and gives the new window. The cursor stays, unless the command makes a tab.
function! misar#window#split(parent, command) abort
  if a:command =~# '\<tab\>'
    return s:split_here(a:command)
  endif
  return misar#window#evaluate(a:parent, printf('s:split_here(%s)', string(a:command)))
endfunction

" Sets those of the window's options that this editor has.
function! misar#window#set_options(window, options) abort
  for [l:name, l:value] in items(a:options)
    if exists('+' . l:name)
      silent! call setwinvar(a:window, '&' . l:name, l:value)
    endif
  endfor
endfunction

function! misar#window#put(window, buffer) abort
  let l:directory = getcwd()
  call misar#swap#unoffered({-> win_execute(a:window, 'keepalt keepjumps hide buffer ' . a:buffer)})
  if a:window != win_getid() && empty(getbufvar(a:buffer, '&buftype'))
    call misar#files#stay_in(l:directory, a:buffer)
  endif
endfunction

" Gives whether it could be closed.
function! misar#window#close(window) abort
  if a:window == win_getid()
    silent! hide
  elseif win_id2win(a:window)
    execute 'silent!' win_id2win(a:window) 'hide'
  else
    call win_execute(a:window, 'hide', 'silent!')
  endif
  return winbufnr(a:window) == -1
endfunction

" A window to show files in, made if the tab has none.
function! misar#window#for_files() abort
  let l:window = misar#focus#window()
  if !l:window
    let l:window = misar#window#split(win_getid(), 'topleft vertical split')
    call win_execute(l:window, 'keepalt hide enew | setlocal nowinfixwidth nowinfixheight')
  endif
  return l:window
endfunction

" Runs :startinsert or :stopinsert. From a callback they would wait for the next key, so keys do it.
function! s:switch_mode(command) abort
  if empty(state('c'))
    execute a:command
  elseif a:command ==# 'stopinsert' ? mode() =~# '[iR]' : mode(1) ==# 'n'
    call feedkeys({'stopinsert': "\<C-\>\<C-n>", 'startinsert': 'i', 'startinsert!': 'A'}[a:command], 'in')
  endif
endfunction

function! misar#window#start_typing() abort
  call s:switch_mode(col('.') >= col('$') - 1 ? 'startinsert!' : 'startinsert')
endfunction

function! misar#window#stop_typing() abort
  call s:switch_mode('stopinsert')
endfunction

" The host tries an operation again later if it fails with this.
function! misar#window#need_freedom() abort
  if !empty(getcmdwintype())
    throw 'E11: the command-line window is open'
  endif
endfunction

" Insert mode must end in the window where it began: elsewhere, its end would reformat and autosave the user's file.
function! misar#window#need_normal_mode() abort
  if mode() =~# '[iR]'
    call misar#window#stop_typing()
    throw 'E11: Insert mode has yet to end'
  endif
endfunction
