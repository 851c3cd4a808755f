" Reports what is selected. The host works out the text from the corners.
let s:cpoptions = &cpoptions
set cpoptions&vim

let s:kinds = {'v': 'chars', 'V': 'lines', "\<C-v>": 'block', 'char': 'chars', 'line': 'lines', 'block': 'block'}
let s:from_map = 0

function! s:between(kind, first, last, exclusive, to_end) abort
  let l:last = a:last
  if a:exclusive && a:kind ==# 'chars' && l:last[2] == 1 && l:last[1] > a:first[1]
    " It ends on a line break, which belongs to the line above.
    let l:last = [0, l:last[1] - 1, col([l:last[1] - 1, '$']), 0]
  endif
  return {
        \ 'kind': a:kind,
        \ 'buffer': bufnr(),
        \ 'line': a:first[1],
        \ 'lines': getline(a:first[1], l:last[1]),
        \ 'columns': [a:first[2] - 1, l:last[2] - 1],
        \ 'offsets': [a:first[3], l:last[3]],
        \ 'exclusive': a:exclusive ? v:true : v:false,
        \ 'to_end': a:to_end ? v:true : v:false,
        \ 'tabstop': &tabstop,
        \ }
endfunction

" The current buffer's last visual selection, or {}.
function! misar#selection#last() abort
  if line("'<") == 0 || empty(visualmode())
    return {}
  endif
  let l:kind = s:kinds[visualmode()]
  let l:first = getpos("'<")
  let l:last = getpos("'>")
  let l:to_end = 0
  if l:kind ==# 'block'
    " Only reselecting shows whether `$` was used.
    let l:view = winsaveview()
    noautocmd normal! gv
    let l:to_end = winsaveview().curswant == 0x7fffffff
    execute "noautocmd normal! \<Esc>"
    call winrestview(l:view)
  endif
  return s:between(l:kind, l:first, l:last, &selection ==# 'exclusive', l:to_end)
endfunction

" A command's range. It is the visual selection if it covers the same lines and was not typed as numbers.
function! misar#selection#of_range(given, first, last) abort
  if !a:given
    return {}
  endif
  let l:visual = s:from_map || histget(':') !~# g:misar#tables#patterns.numbered_range
  if l:visual && [a:first, a:last] == [line("'<"), line("'>")] && !empty(visualmode())
    return misar#selection#last()
  endif
  return s:between('lines', [0, a:first, 1, 0], [0, a:last, 1, 0], 0, 0)
endfunction

" Runs a command on the selection that is being made.
function! misar#selection#command(name) abort
  execute "normal! \<Esc>"
  let s:from_map = 1
  try
    execute "'<,'>" . a:name
  finally
    let s:from_map = 0
  endtry
endfunction

function! misar#selection#operate(kind) abort
  call misar#commands#edit('', s:between(s:kinds[a:kind], getpos("'["), getpos("']"), 0, 0))
endfunction

" The fixed end of the selection that is being made in this buffer, or [].
function! misar#selection#anchor(buffer) abort
  return bufnr() == a:buffer && has_key(s:kinds, mode()) ? getpos('v') : []
endfunction

" An edit moves the cursor along with its text, but not the selection's other end.
function! misar#selection#move_anchor(anchor, splices) abort
  if !empty(a:anchor) && has_key(s:kinds, mode())
    let l:anchor = copy(a:anchor)
    let l:cursor = getcurpos()
    for l:splice in filter(copy(a:splices), 'v:val.to < a:anchor[1]')
      let l:anchor[1] += len(l:splice.lines) - (l:splice.to - l:splice.from)
    endfor
    call setpos('.', l:anchor)
    normal! o
    call setpos('.', l:cursor)
  endif
endfunction

let &cpoptions = s:cpoptions
