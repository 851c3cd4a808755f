" The chat's input.

let s:layout = g:misar#tables#layout
let s:hints = g:misar#tables#hints
let s:buffer = -1
" The focus of a selection that waits for the next message, or {}.
let s:waiting = {}

" The buffer, or -1 while there is none.
function! misar#input#existing() abort
  return bufloaded(s:buffer) ? s:buffer : -1
endfunction

function! misar#input#buffer() abort
  if !bufloaded(s:buffer)
    let s:buffer = misar#scratch#create('misar://input')
    call misar#buffers#execute(s:buffer, 'call misar#input#furnish()')
    call s:refresh()
  endif
  return s:buffer
endfunction

function! misar#input#furnish() abort
  augroup misar_input
    autocmd TextChanged,TextChangedI,TextChangedP <buffer> call s:refresh()
  augroup END
  call misar#keys#map(g:misar#tables#keys.chat)
  call misar#keys#take_prompts("\<Cmd>call misar#input#submit()\<CR>", g:misar#tables#keys.input)
endfunction

function! s:text() abort
  return join(getbufline(misar#input#buffer(), 1, '$'), "\n")
endfunction

function! misar#input#submit() abort
  let l:text = s:text()
  if l:text =~# '[^[:space:]]' && misar#host#submit(l:text, empty(s:waiting) ? misar#focus#gather({}) : s:waiting)
    let s:waiting = {}
    call misar#input#set('')
    call misar#transcript#follow()
  endif
endfunction

function! misar#input#recall(older) abort
  call misar#host#notify({'type': 'recall', 'older': a:older, 'text': s:text()})
endfunction

function! misar#input#attach(focus) abort
  let s:waiting = a:focus
  call s:refresh()
endfunction

function! misar#input#set(text) abort
  let l:buffer = misar#input#buffer()
  let l:lines = split(a:text, "\n", 1)
  call setbufline(l:buffer, 1, l:lines)
  silent call deletebufline(l:buffer, len(l:lines) + 1, '$')
  for l:window in win_findbuf(l:buffer)
    call win_execute(l:window, 'call cursor(line("$"), col([line("$"), "$"]))')
  endfor
  call s:refresh()
endfunction

" Gives back text that was not sent, without disturbing what is being typed.
function! misar#input#restore(text) abort
  if empty(s:text())
    call misar#input#set(a:text)
  else
    call appendbufline(s:buffer, 0, split(a:text, "\n", 1))
    call s:refresh()
  endif
endfunction

" Shows a dim text in the first line; '' removes it.
function! s:show_hint(buffer, text) abort
  if empty(prop_type_get('MisarHint'))
    " The host has yet to name the groups, and Vim has no Comment until syntax is on.
    highlight default link MisarMuted Comment
    call prop_type_add('MisarHint', {'highlight': 'MisarMuted'})
  endif
  call prop_remove({'bufnr': a:buffer, 'type': 'MisarHint', 'all': 1})
  if !empty(a:text)
    call prop_add(1, 0, {'bufnr': a:buffer, 'type': 'MisarHint', 'text': a:text})
  endif
endfunction

" Shows the placeholder or the waiting selection, and fits the window to the text.
function! s:refresh() abort
  let l:lines = getbufline(misar#input#buffer(), 1, s:layout.input_highest)
  let l:about = empty(s:waiting) ? '' : misar#focus#describe(s:waiting)
  if l:lines ==# ['']
    let l:hint = empty(l:about) ? s:hints.placeholder : printf(s:hints.placeholder_about, l:about)
  else
    let l:hint = empty(l:about) ? '' : printf(s:hints.about, l:about)
  endif
  if l:hint !=# getbufvar(s:buffer, 'misar_hint') || !empty(l:hint)
    call setbufvar(s:buffer, 'misar_hint', l:hint)
    call s:show_hint(s:buffer, l:hint)
  endif
  for l:window in win_findbuf(s:buffer)
    let l:rows = 0
    for l:line in l:lines
      let l:rows += 1 + strdisplaywidth(l:line) / max([1, winwidth(l:window) - 1])
    endfor
    let l:height = min([s:layout.input_highest, max([s:layout.input_lowest, l:rows])])
    if l:height != getwinvar(l:window, 'misar_height', s:layout.input_lowest) && winnr('$') > 1
      call setwinvar(l:window, 'misar_height', l:height)
      call win_execute(l:window, ['resize ' . l:height, 'call winrestview({"topline": 1, "skipcol": 0})'])
    endif
  endfor
endfunction
