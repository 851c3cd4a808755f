" Files that have another editor's swap file. The editor offers recovery only when it reads a file, so a buffer
" that Misar has loaded is read again once the user opens it.

let s:is_misars_move = 0

augroup misar_swap
augroup END

" Tells the user if the buffer that Misar has just loaded has one.
function! misar#swap#notice(buffer) abort
  let l:found = s:others(a:buffer)
  if empty(l:found)
    return
  endif
  execute printf('autocmd! misar_swap * <buffer=%d>', a:buffer)
  execute printf('autocmd misar_swap BufWinEnter <buffer=%d> ++nested call s:offer()', a:buffer)
  execute printf('autocmd misar_swap BufUnload <buffer=%d> autocmd! misar_swap * <buffer=%d>', a:buffer, a:buffer)
  let l:unsaved = empty(filter(l:found, 'v:val.dirty')) ? v:false : v:true
  call misar#host#notify({'type': 'swap_file', 'path': misar#focus#file_of(a:buffer), 'unsaved': l:unsaved})
endfunction

function! misar#swap#is_pending(buffer) abort
  return exists(printf('#misar_swap#BufWinEnter#<buffer=%d>', a:buffer))
endfunction

" Calls `Show`, which puts a buffer in a window. That does not count as the user opening it.
function! misar#swap#unoffered(Show) abort
  let s:is_misars_move += 1
  try
    call a:Show()
  finally
    let s:is_misars_move -= 1
  endtry
endfunction

" The editor takes the first free name of .swp, .swo and so on, so those before the buffer's own are taken.
function! s:others(buffer) abort
  let l:own = swapname(a:buffer)
  if l:own !~# '\.sw[a-o]$'
    return []
  endif
  let l:letters = range(char2nr(l:own[-1:]) + 1, char2nr('p'))
  let l:found = map(l:letters, {_, letter -> swapinfo(l:own[:-2] . nr2char(letter))})
  " A folder of swap files may hold one for another file of the same name.
  let l:file = get(swapinfo(l:own), 'fname', '')
  let l:is_unambiguous = l:own =~# '%' || s:is_beside(l:own, a:buffer)
  return filter(l:found, {_, swap -> has_key(swap, 'fname') && (l:is_unambiguous || swap.fname ==# l:file)})
endfunction

function! s:is_beside(swap, buffer) abort
  return fnamemodify(a:swap, ':p:h') ==# fnamemodify(resolve(misar#focus#file_of(a:buffer)), ':h')
endfunction

function! s:offer() abort
  if !s:is_misars_move && !&modified && win_gettype() !=# 'autocmd'
    autocmd! misar_swap * <buffer>
    edit
  endif
endfunction
