" The chat's input.
scriptencoding utf-8

let misar#input#lowest = 3
let s:highest = 12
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
    call misar#native#call('buffers', 'execute', s:buffer, 'call misar#input#furnish()')
    call s:refresh()
  endif
  return s:buffer
endfunction

" Makes the current buffer take a prompt. Enter types `submit`.
function! misar#input#take_prompts(submit) abort
  call misar#menu#furnish()
  let b:misar_submit = a:submit
  nnoremap <buffer> <expr> <CR> b:misar_submit
  inoremap <buffer> <expr> <CR> misar#menu#enter(b:misar_submit)
  inoremap <buffer> <C-j> <CR>
  inoremap <buffer> <S-CR> <CR>
  setlocal textwidth=0 filetype=misar-input
endfunction

function! misar#input#furnish() abort
  inoremap <buffer> <expr> <Up> pumvisible() ? '<C-p>' : line('.') == 1 ? '<Cmd>call misar#input#recall(v:true)<CR>' : '<Up>'
  inoremap <buffer> <expr> <Down> pumvisible() ? '<C-n>' : line('.') == line('$') ? '<Cmd>call misar#input#recall(v:false)<CR>' : '<Down>'
  autocmd TextChanged,TextChangedI,TextChangedP <buffer> call s:refresh()
  call misar#panel#map([])
  call misar#input#take_prompts("\<Cmd>call misar#input#submit()\<CR>")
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
  let [l:buffer, l:lines] = [misar#input#buffer(), split(a:text, "\n", 1)]
  call setbufline(l:buffer, 1, l:lines)
  silent call deletebufline(l:buffer, len(l:lines) + 1, '$')
  call map(win_findbuf(l:buffer), {_, window -> win_execute(window, 'call cursor(line("$"), col([line("$"), "$"]))')})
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

" Shows the placeholder or the waiting selection, and fits the window to the text.
function! s:refresh() abort
  let l:lines = getbufline(misar#input#buffer(), 1, s:highest)
  let l:about = empty(s:waiting) ? '' : misar#focus#describe(s:waiting)
  let l:hint = l:lines !=# [''] ? (empty(l:about) ? '' : ' ↳ ' . l:about) : empty(l:about) ? 'Ask Misar…' : 'Ask about ' . l:about
  if l:hint !=# getbufvar(s:buffer, 'misar_hint') || !empty(l:hint)
    call setbufvar(s:buffer, 'misar_hint', l:hint)
    call misar#native#call('draw', 'hint', s:buffer, l:hint)
  endif
  for l:window in win_findbuf(s:buffer)
    let l:rows = 0
    for l:line in l:lines
      let l:rows += 1 + strdisplaywidth(l:line) / max([1, winwidth(l:window) - 1])
    endfor
    let l:height = min([s:highest, max([g:misar#input#lowest, l:rows])])
    if l:height != getwinvar(l:window, 'misar_height', g:misar#input#lowest) && winnr('$') > 1
      call setwinvar(l:window, 'misar_height', l:height)
      call win_execute(l:window, ['resize ' . l:height, 'call winrestview({"topline": 1, "skipcol": 0})'])
    endif
  endfor
endfunction
