" Code lenses: reports what is on screen, and draws what the host puts there.
let s:cpoptions = &cpoptions
set cpoptions&vim

let s:enabled = 0
let s:drawn = {}

function! misar#lens#configure(op) abort
  let s:enabled = a:op.enabled
  augroup misar_lens
    autocmd!
    if s:enabled
      autocmd BufWinEnter,BufFilePost * call s:adopt(+expand('<abuf>'))
      autocmd ModeChanged [iR]*:n call s:report(bufnr())
      autocmd InsertEnter * call misar#lens#clear(bufnr())
    endif
  augroup END
  for l:buffer in keys(s:drawn)
    call misar#lens#clear(+l:buffer)
  endfor
  for l:buffer in s:enabled ? tabpagebuflist() : []
    call s:adopt(l:buffer)
  endfor
endfunction

" These are the buffer's own, so that the chat's scrolling costs nothing.
function! s:adopt(buffer) abort
  if !empty(misar#focus#file_of(a:buffer))
    execute printf('autocmd! misar_lens * <buffer=%d>', a:buffer)
    let l:report = printf('call s:report(%d)', a:buffer)
    execute printf('autocmd misar_lens TextChanged,WinScrolled,WinEnter <buffer=%d>', a:buffer) l:report
    call s:report(a:buffer)
  endif
endfunction

function! s:report(buffer) abort
  let l:windows = win_findbuf(a:buffer)
  let l:file = misar#focus#file_of(a:buffer)
  if !empty(l:windows) && !empty(l:file)
    let l:is_mapped = maparg('<Leader>me', 'n') ==# '<Plug>(MisarLensExplain)'
    call misar#host#notify({
          \ 'report': 'viewed', 'buffer': a:buffer, 'file': l:file, 'lines': line('$', l:windows[0]),
          \ 'tick': getbufvar(a:buffer, 'changedtick'), 'tabstop': getbufvar(a:buffer, '&tabstop'),
          \ 'windows': map(l:windows, '[line("w0", v:val) - 1, line("w$", v:val)]'),
          \ 'hint': l:is_mapped ? keytrans(empty(get(g:, 'mapleader')) ? '\' : g:mapleader) . 'm  ' : '',
          \ })
  endif
endfunction

" `items` are [row, text].
function! s:draw(buffer, items) abort
  call misar#marks#clear(a:buffer, 'MisarLensText', 'MisarLens')
  for [l:row, l:text] in a:items
    silent! call prop_add(l:row + 1, 0, {'bufnr': a:buffer, 'type': 'MisarLensText', 'text': l:text})
  endfor
endfunction

function! misar#lens#show(op) abort
  let l:is_busy = mode() =~# '[iR]' && bufnr() == a:op.buffer || misar#review#has(a:op.buffer)
  if s:enabled && !l:is_busy && getbufvar(a:op.buffer, 'changedtick') is a:op.tick
    let s:drawn[a:op.buffer] = 1
    call s:draw(a:op.buffer, a:op.items)
  endif
endfunction

function! misar#lens#clear(buffer) abort
  if has_key(s:drawn, a:buffer) && remove(s:drawn, a:buffer) && bufloaded(a:buffer)
    call s:draw(a:buffer, [])
  endif
endfunction

function! misar#lens#restore(buffer) abort
  if s:enabled
    call s:report(a:buffer)
  endif
endfunction

" The slash command of the lens with this name.
function! misar#lens#command(name) abort
  return filter(copy(g:misar#tables#lenses), 'v:val.name ==# a:name')[0].command
endfunction

" Runs a lens on the function or type at the cursor.
function! misar#lens#run(name) abort
  if misar#commands#is_supported()
    let l:focus = extend(misar#focus#gather({}), {'on_definition': v:true})
    call misar#commands#send_with(misar#lens#command(a:name), l:focus, '')
  endif
endfunction

let &cpoptions = s:cpoptions
