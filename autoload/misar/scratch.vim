" Buffers that are no file, and in which no modeline counts.

let s:options = {'buftype': 'nofile', 'bufhidden': 'hide', 'swapfile': 0, 'modeline': 0, 'modifiable': 1}

" With `lines`, the buffer is read-only and has that text.
function! misar#scratch#create(name, ...) abort
  " A session file or :bdelete may have left a buffer with this name.
  if !empty(a:name) && bufexists(a:name)
    execute 'silent! bwipeout!' bufadd(a:name)
  endif
  let l:buffer = bufadd(a:name)
  for [l:option, l:value] in items(s:options)
    call setbufvar(l:buffer, '&' . l:option, l:value)
  endfor
  silent noautocmd call bufload(l:buffer)
  call setbufvar(l:buffer, '&readonly', 0)
  call setbufvar(l:buffer, 'misar_own', 1)
  if a:0
    call setbufvar(l:buffer, '&undolevels', -1)
    call setbufline(l:buffer, 1, a:1)
    call setbufvar(l:buffer, '&modifiable', 0)
  endif
  return l:buffer
endfunction

" Only syntax is wanted: a file type's plugins have no business with text that the user has not accepted.
function! s:colour_like(buffer) abort
  if exists('#filetypedetect#BufRead')
    let l:ignored = &eventignore
    set eventignore=FileType
    try
      call misar#buffers#execute(a:buffer, 'doautocmd <nomodeline> filetypedetect BufRead')
    finally
      let &eventignore = l:ignored
    endtry
    call setbufvar(a:buffer, '&syntax', getbufvar(a:buffer, '&filetype'))
  endif
endfunction

" A read-only copy of some version of a file, coloured like it.
function! misar#scratch#of_file(label, path, lines) abort
  let l:buffer = misar#scratch#create(printf('misar://%s/%s', a:label, fnamemodify(a:path, ':~:.')), a:lines)
  call s:colour_like(l:buffer)
  return l:buffer
endfunction

" A session file brings back the chat's windows, but nothing in them.
function! misar#scratch#drop_restored(buffer) abort
  if !getbufvar(a:buffer, 'misar_own')
    call timer_start(0, {_ -> execute('silent! bwipeout! ' . a:buffer)})
  endif
endfunction
