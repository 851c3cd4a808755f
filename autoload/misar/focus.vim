" Reports what the user is looking at.

let s:limits = g:misar#tables#limits

" A buffer's file, if it is an ordinary buffer with one; else ''.
function! misar#focus#file_of(buffer) abort
  let l:name = bufname(a:buffer)
  let l:is_file = !empty(l:name) && l:name !~# '^\w\+://' && empty(getbufvar(a:buffer, '&buftype'))
  return l:is_file ? expand('#' . a:buffer . ':p', 1) : ''
endfunction

" Whether Vim has a key for the buffer, with which it encrypts the file.
function! misar#focus#is_encrypted(buffer) abort
  return exists('+key') && !empty(getbufvar(a:buffer, '&key'))
endfunction

function! s:is_editing_window(window) abort
  return a:window > 0 && empty(win_gettype(a:window)) && empty(getbufvar(winbufnr(a:window), '&buftype'))
endfunction

" The editing window that the user left last.
let s:left = 0
augroup misar_focus
  autocmd!
  autocmd WinLeave * let s:left = s:is_editing_window(win_getid()) ? win_getid() : s:left
augroup END

" The window of this tab in which the user edits, or last did; else 0.
function! misar#focus#window() abort
  let l:windows = map(range(1, winnr('$')), 'win_getid(v:val)')
  let l:likeliest = [win_getid(), index(l:windows, s:left) >= 0 ? s:left : 0] + l:windows
  return get(filter(l:likeliest, 's:is_editing_window(v:val)'), 0, 0)
endfunction

" `selection` is {} for none.
function! misar#focus#gather(selection) abort
  let l:focus = {'open_files': []}
  let l:buffer = bufnr('$')
  while l:buffer > 0 && len(l:focus.open_files) < s:limits.open_files
    let l:focus.open_files += buflisted(l:buffer) ? filter([misar#focus#file_of(l:buffer)], '!empty(v:val)') : []
    let l:buffer -= 1
  endwhile
  let l:window = misar#focus#window()
  let l:window = !l:window && s:is_editing_window(s:left) ? s:left : l:window
  if !empty(a:selection)
    let l:buffer = a:selection.buffer
    let l:focus.line = a:selection.line
    let l:focus.selection = a:selection
  elseif l:window
    let l:buffer = winbufnr(l:window)
    let l:focus.line = line('.', l:window)
  else
    return l:focus
  endif
  let l:file = misar#focus#file_of(l:buffer)
  let l:focus.encrypted = misar#focus#is_encrypted(l:buffer) ? v:true : v:false
  return extend(l:focus, {'file': empty(l:file) ? v:null : l:file, 'filetype': getbufvar(l:buffer, '&filetype')})
endfunction

function! misar#focus#with_snapshot(selection) abort
  let l:focus = misar#focus#gather(a:selection)
  if !empty(a:selection)
    let l:count = getbufinfo(a:selection.buffer)[0].linecount
    let l:slice = misar#buffers#lines({'buffer': a:selection.buffer, 'from': 0, 'count': l:count})
    let l:focus.snapshot = l:slice.text . (l:slice.final_break && l:slice.total > 0 ? "\n" : '')
  endif
  return l:focus
endfunction

function! misar#focus#last_selection() abort
  let l:window = misar#focus#window()
  return misar#focus#with_snapshot(l:window ? misar#window#evaluate(l:window, 'misar#selection#last()') : {})
endfunction

" Names a focus that has a selection.
function! misar#focus#describe(focus) abort
  let l:first = a:focus.selection.line
  let l:count = len(a:focus.selection.lines)
  let l:name = a:focus.file is v:null ? 'buffer' : strtrans(fnamemodify(a:focus.file, ':t'))
  return l:name . ':' . l:first . (l:count > 1 ? '-' . (l:first + l:count - 1) : '')
endfunction

function! misar#focus#quickfix() abort
  let l:File = {item -> item.bufnr ? misar#focus#file_of(item.bufnr) : ''}
  let l:Location = {_, item -> {'file': l:File(item), 'line': item.lnum, 'text': item.text}}
  return map(getqflist()[: s:limits.items - 1], l:Location)
endfunction

" The last lines of the terminal that was used last, or null.
function! misar#focus#terminal(count) abort
  let l:terminals = filter(getbufinfo({'bufloaded': 1}), 'getbufvar(v:val.bufnr, "&buftype") ==# "terminal"')
  if empty(l:terminals)
    return v:null
  endif
  let l:latest = sort(l:terminals, {a, b -> a.lastused - b.lastused})[-1]
  let l:lines = getbufline(l:latest.bufnr, max([1, l:latest.linecount - a:count]), '$')
  " While its job runs, a Vim terminal's buffer holds only what has scrolled off.
  if term_getstatus(l:latest.bufnr) ==# 'running'
    let l:screen = map(range(1, term_getsize(l:latest.bufnr)[0]), 'term_getline(l:latest.bufnr, v:val)')
    let l:scrolled = term_getscrolled(l:latest.bufnr)
    let l:lines = getbufline(l:latest.bufnr, max([1, l:scrolled - a:count]), l:scrolled) + l:screen
  endif
  return join(l:lines, "\n")
endfunction
