" Small windows that the user has called up: floats in Neovim, a split at the bottom in Vim.
let s:cpoptions = &cpoptions
set cpoptions&vim

function! s:open(buffer, title, width, height) abort
  let l:origin = {'window': win_getid(), 'sizes': winrestcmd(), 'typing': mode() ==# 'i'}
  call misar#native#call('draw', 'float', a:buffer, a:title, a:width, a:height)
  let b:misar_origin = l:origin
  call misar#scratch#set_local(win_getid(), {'wrap': 1, 'linebreak': 1, 'winbar': '', 'number': 0, 'relativenumber': 0})
  setlocal bufhidden=wipe
  for l:keys in ['q', '<Esc>', '<C-c>']
    call misar#keys#map('n', l:keys, 'call misar#popup#close()', 'Misar: close')
  endfor
endfunction

function! misar#popup#close() abort
  let [l:window, l:origin] = [win_getid(), b:misar_origin]
  call win_gotoid(l:origin.window)
  call misar#window#close(l:window)
  execute has('nvim') ? '' : l:origin.sizes
  if l:origin.typing
    call misar#window#start_typing()
  endif
endfunction

" Calls `OnText` with what the user enters.
function! misar#popup#ask(title, OnText) abort
  call s:open(misar#scratch#create(''), a:title, 70, 3)
  let b:misar_on_text = [a:OnText]
  " Insert mode ends first, or it would move the cursor of the window that is returned to.
  call misar#input#take_prompts("\<C-\>\<C-n>\<Cmd>call misar#popup#submit()\<CR>")
  call misar#window#start_typing()
endfunction

function! misar#popup#submit() abort
  let [l:text, l:OnText] = [join(getline(1, '$'), "\n"), b:misar_on_text[0]]
  call misar#popup#close()
  if l:text =~# '[^[:space:]]'
    call l:OnText(l:text)
  endif
endfunction

function! misar#popup#keys() abort
  let l:lines = [
        \ ' Input',
        \ '   Enter    send; during a run, queue',
        \ '   C-j      new line',
        \ '   Up Down  earlier prompts',
        \ '   / @      commands and mentions; Tab picks',
        \ ' Transcript',
        \ '   Enter    go to path:line, answer, or unfold',
        \ '   Tab      open or close the fold',
        \ '   gy       yank the code block',
        \ '   ]] [[    next and previous message',
        \ '   i q      type a message; hide the chat',
        \ ' Both, in Normal mode',
        \ '   C-c      stop; again to kill the tool',
        \ ]
  call s:open(misar#scratch#create('', l:lines), 'Misar keys (q closes)', 48, len(l:lines))
  call matchadd('MisarHeading', '^ \S.*')
  call matchadd('MisarKey', '^   .\{8}')
  call misar#keys#map('n', 'g?', 'call misar#popup#close()', 'Misar: close')
endfunction

let &cpoptions = s:cpoptions
