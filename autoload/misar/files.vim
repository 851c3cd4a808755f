" Loading buffers for the host, and making them follow their files when it moves or removes those.

function! misar#files#rename(buffer, to) abort
  for l:other in filter(range(1, bufnr('$')), 'bufexists(v:val) && misar#focus#file_of(v:val) ==# a:to')
    call misar#files#forget(l:other)
  endfor
  let s:to = a:to
  call misar#native#call('buffers', 'execute', a:buffer, 'call misar#files#rename_here()')
endfunction

function! misar#files#rename_here() abort
  let l:unsaved = &modified
  execute 'silent keepalt file' fnameescape(s:to)
  " A write that writes nothing makes the buffer accept the file as its own, so that :w needs no bang.
  augroup misar_rename
    autocmd BufWriteCmd <buffer> :
    silent! write!
    autocmd! * <buffer>
  augroup END
  let &l:modified = l:unsaved
  if !l:unsaved
    silent edit
  endif
endfunction

function! misar#files#forget(buffer) abort
  if !getbufvar(a:buffer, '&modified')
    " Deleting a buffer would close its windows.
    for l:window in win_findbuf(a:buffer)
      call win_execute(l:window, 'let l:alternate = bufnr("#")')
      if l:alternate != a:buffer && buflisted(l:alternate)
        call misar#window#put(l:window, l:alternate)
      else
        call win_execute(l:window, 'keepalt enew')
      endif
    endfor
    execute 'silent! bwipeout' a:buffer
  endif
endfunction

" The loaded buffer of a file, or 0.
function! misar#files#loaded(path) abort
  return get(filter(range(1, bufnr('$')), 'bufloaded(v:val) && resolve(misar#focus#file_of(v:val)) ==# a:path'), 0)
endfunction

function! misar#files#load(path) abort
  let l:buffer = misar#files#loaded(a:path)
  let l:buffer = l:buffer ? l:buffer : bufadd(fnamemodify(a:path, ':.'))
  if bufloaded(l:buffer)
    return l:buffer
  endif
  " A swap file would bring up a prompt.
  let [l:shortmess, l:directory] = [&shortmess, getcwd()]
  set shortmess+=A
  try
    silent call bufload(l:buffer)
  catch
    if !bufloaded(l:buffer)
      throw 'cannot load it: ' . v:exception
    endif
  finally
    let &shortmess = l:shortmess
    call misar#files#stay_in(l:directory, l:buffer)
  endtry
  call misar#swap#notice(l:buffer)
  return l:buffer
endfunction

" An autocommand may have changed the directory for a buffer that the user is not in. Buffers' names are then left
" relative to that one, and :write would go to the wrong file.
function! misar#files#stay_in(directory, buffer) abort
  let l:Strays = {_, buffer -> !empty(misar#focus#file_of(buffer)) && misar#focus#file_of(buffer) !=# getbufinfo(buffer)[0].name}
  if getcwd() !=# a:directory || !empty(filter([a:buffer, bufnr()], l:Strays))
    noautocmd call chdir(a:directory)
  endif
endfunction
