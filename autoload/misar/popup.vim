" Small windows. Vim's popups take no typing, so those that the user calls up are splits at the bottom.

let s:notice = 0

function! s:open(buffer, title, height) abort
  let l:origin = {'window': win_getid(), 'sizes': winrestcmd(), 'typing': mode() ==# 'i'}
  call win_gotoid(misar#window#split(win_getid(), printf('botright %d split', a:height)))
  call misar#window#put(win_getid(), a:buffer)
  let &l:statusline = ' ' . substitute(a:title, '%', '%%', 'g')
  let b:misar_origin = l:origin
  call misar#window#set_options(win_getid(), g:misar#tables#windows.popup)
  setlocal bufhidden=wipe
  call misar#keys#map(g:misar#tables#keys.popup)
endfunction

function! misar#popup#close() abort
  let l:window = win_getid()
  let l:origin = b:misar_origin
  call win_gotoid(l:origin.window)
  call misar#window#close(l:window)
  execute l:origin.sizes
  if l:origin.typing
    call misar#window#start_typing()
  endif
endfunction

" Calls `OnText` with what the user enters, starting from the lines that may follow.
function! misar#popup#ask(title, OnText, ...) abort
  call s:open(misar#scratch#create(''), a:title, g:misar#tables#layout.prompt_height)
  call setline(1, get(a:, 1, []))
  call cursor(line('$'), col([line('$'), '$']))
  let b:misar_on_text = [a:OnText]
  " Insert mode ends first, or it would move the cursor of the window that is returned to.
  call misar#keys#take_prompts("\<C-\>\<C-n>\<Cmd>call misar#popup#submit()\<CR>", [])
  call misar#window#start_typing()
endfunction

function! misar#popup#submit() abort
  let l:text = join(getline(1, '$'), "\n")
  let l:OnText = b:misar_on_text[0]
  call misar#popup#close()
  if l:text =~# '[^[:space:]]'
    call l:OnText(l:text)
  endif
endfunction

function! misar#popup#help() abort
  let l:help = g:misar#tables#help
  call s:open(misar#scratch#create('', l:help.lines), l:help.title, len(l:help.lines))
  for [l:group, l:pattern] in l:help.colours
    call matchadd(l:group, l:pattern)
  endfor
  call misar#keys#map(g:misar#tables#keys.help)
endfunction

" Shows a line in the top right corner until it is replaced; '' removes it.
function! misar#popup#notice(text) abort
  call popup_close(s:notice)
  let l:options = {'line': 1, 'col': &columns, 'pos': 'topright', 'highlight': 'Pmenu', 'tabpage': -1}
  let s:notice = empty(a:text) ? 0 : popup_create(a:text, l:options)
endfunction
