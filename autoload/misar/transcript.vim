" The transcript's buffer: its keys, its folds, and windows that follow its end.

let s:buffer = -1
" The first and last line of each fold, kept for windows that open later. They count from below the
" `s:above` lines that were put on top, so that those need not move every fold.
let s:folds = []
let s:above = 0

" The buffer, or -1 while there is none.
function! misar#transcript#existing() abort
  return bufloaded(s:buffer) ? s:buffer : -1
endfunction

function! misar#transcript#buffer() abort
  if !bufloaded(s:buffer)
    let s:buffer = misar#scratch#create('misar://chat', [])
    let s:folds = []
    call misar#buffers#execute(s:buffer, 'call misar#transcript#furnish()')
    call misar#host#notify({'type': 'redraw'})
  endif
  return s:buffer
endfunction

function! misar#transcript#furnish() abort
  call misar#keys#map(g:misar#tables#keys.transcript + g:misar#tables#keys.chat)
  let &l:formatlistpat = g:misar#tables#patterns.list_item
  setlocal filetype=misar
endfunction

function! misar#transcript#report(type) abort
  call misar#host#notify({'type': a:type, 'row': line('.') - 1, 'column': col('.') - 1})
endfunction

function! misar#transcript#windows() abort
  return bufloaded(s:buffer) ? win_findbuf(s:buffer) : []
endfunction

" winline() makes a window that is not the current one scroll.
function! s:scroll_to_end(window) abort
  call win_execute(a:window, 'call cursor(line("$"), col([line("$"), "$"])) | call winline()')
endfunction

function! misar#transcript#follow() abort
  for l:window in misar#transcript#windows()
    call s:scroll_to_end(l:window)
  endfor
endfunction

" Makes some of the folds. All of them replace the window's own.
function! s:add_folds(window, first, last) abort
  if getwinvar(a:window, '&foldmethod') ==# 'manual'
    let l:commands = map(s:folds[a:first : a:last], '(s:above + v:val[0]) . "," . (s:above + v:val[1]) . "fold"')
    call win_execute(a:window, (a:first || a:last >= 0 ? [] : ['normal! zE']) + l:commands, 'silent!')
  endif
endfunction

function! misar#transcript#adopt(window) abort
  if !empty(s:folds)
    call s:add_folds(a:window, 0, -1)
  endif
  call s:scroll_to_end(a:window)
endfunction

function! s:line_count() abort
  return getbufinfo(s:buffer)[0].linecount
endfunction

" For what the shim must say while there is no host.
function! misar#transcript#append(lines) abort
  if bufloaded(s:buffer)
    let l:plain = {'above': v:false, 'marks': [], 'bands': [], 'folds': []}
    call misar#transcript#splice(extend(l:plain, {'from': s:line_count(), 'lines': a:lines}))
  endif
endfunction

function! s:follows(window, count) abort
  let l:end = !empty(s:folds) && s:above + s:folds[-1][1] == a:count ? s:above + s:folds[-1][0] : a:count
  return line('.', a:window) >= l:end && (a:window != win_getid() || mode() !~# "[vV\<C-v>]")
endfunction

function! s:placed(op) abort
  let l:first = a:op.from + 1 - s:above
  return map(copy(a:op.folds), '[l:first + v:val[0], l:first + v:val[1]]')
endfunction

" Replaces a modifiable buffer's lines from a row on, or puts lines above its first.
" Bands are left out: signs grow slower with their number.
function! s:draw(buffer, op) abort
  let l:end = a:op.from + len(a:op.lines)
  if a:op.above
    call appendbufline(a:buffer, 0, a:op.lines)
  elseif !empty(a:op.lines)
    call setbufline(a:buffer, a:op.from + 1, a:op.lines)
  endif
  if !a:op.above && !empty(getbufline(a:buffer, l:end + 1))
    silent call deletebufline(a:buffer, l:end + 1, '$')
  endif
  call misar#marks#paint(a:buffer, a:op.from, a:op.marks)
endfunction

function! misar#transcript#splice(op) abort
  let l:count = bufloaded(s:buffer) ? s:line_count() : -1
  " A buffer that is gone, or new, gets everything again once the host has heard of it.
  if a:op.from > l:count
    return
  endif
  let l:windows = win_findbuf(s:buffer)
  let l:following = filter(copy(l:windows), 's:follows(v:val, l:count)')
  noautocmd call setbufvar(s:buffer, '&modifiable', 1)
  try
    call s:draw(s:buffer, a:op)
  finally
    noautocmd call setbufvar(s:buffer, '&modifiable', 0)
  endtry

  if a:op.above
    let s:above += len(a:op.lines)
    call extend(s:folds, s:placed(a:op), 0)
    for l:window in empty(a:op.folds) ? [] : l:windows
      call s:add_folds(l:window, 0, len(a:op.folds) - 1)
    endfor
    return
  endif
  let l:had = len(s:folds)
  while !empty(s:folds) && s:above + s:folds[-1][1] > a:op.from
    call remove(s:folds, -1)
  endwhile
  let l:kept = len(s:folds)
  call extend(s:folds, s:placed(a:op))
  if l:kept < max([l:had, len(s:folds)])
    for l:window in l:windows
      call s:add_folds(l:window, l:kept < l:had ? 0 : l:kept, -1)
    endfor
  endif
  for l:window in l:following
    call s:scroll_to_end(l:window)
    if a:op.from + len(a:op.lines) < l:count
      " Text that shrank would leave the window's lower part empty.
      call win_execute(l:window, 'normal! zb')
    endif
  endfor
endfunction
