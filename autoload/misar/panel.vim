" The chat's two windows: the transcript, and the input below it.
scriptencoding utf-8
let s:cpoptions = &cpoptions
set cpoptions&vim

let s:bar = ' '
" Vim has no window bar, so there the transcript's status line serves.
let s:bar_option = has('nvim') ? 'winbar' : 'statusline'
" Says that a question is open, for as long as the chat is out of view.
let s:notice = ''

let s:both = {
      \ 'number': 0, 'relativenumber': 0, 'signcolumn': 'no', 'foldcolumn': 0, 'statuscolumn': ' ', 'colorcolumn': '',
      \ 'cursorline': 0, 'cursorcolumn': 0, 'list': 0, 'spell': 0, 'diff': 0, 'scrollbind': 0, 'cursorbind': 0,
      \ 'wrap': 1, 'linebreak': 1, 'breakindent': 1, 'scrolloff': 0, 'winfixwidth': 1, 'fillchars': 'eob: ,fold: ,lastline: ',
      \ }
let s:transcript = {
      \ 'winfixheight': 0, 'foldmethod': 'manual', 'foldenable': 1, 'foldlevel': 0, 'foldminlines': 1,
      \ 'foldtext': has('nvim') ? '' : 'getline(v:foldstart)', 'winhighlight': 'Folded:None',
      \ 'breakindentopt': 'list:-1', 'conceallevel': 2, 'concealcursor': 'nc', 'statusline': "%#WinSeparator#%{repeat('─', winwidth(0))}",
      \ }
if !has('nvim')
  let s:transcript.fillchars = s:both.fillchars . ',stl:─,stlnc:─'
endif
let s:input = {'winbar': '', 'winfixheight': 1, 'foldenable': 0, 'conceallevel': 0, 'statusline': ' %{%misar#panel#hints()%}'}

function! misar#panel#hints() abort
  if &paste
    return 'Esc Enter send'
  elseif g:misar#status#current.state !=# 'running'
    return 'Enter send · C-j new line · g? keys'
  endif
  let l:stop = mode() ==# 'i' ? '■ C-c C-c stop' : '■ C-c stop'
  return 'Enter queue · ' . (has('nvim') ? '%@misar#panel#click_stop@' . l:stop . '%X' : l:stop)
endfunction

function! misar#panel#click_stop(...) abort
  call misar#stop()
endfunction

" The window of this tab that shows a buffer, or 0.
function! s:window_of(buffer) abort
  return a:buffer > 0 ? max([0, bufwinid(a:buffer)]) : 0
endfunction

function! s:windows() abort
  return [s:window_of(misar#transcript#existing()), s:window_of(misar#input#existing())]
endfunction

function! misar#panel#is_visible() abort
  return s:windows()[0] != 0
endfunction

" Gives the current buffer its own keys, and those that both of the chat's buffers have.
function! misar#panel#map(maps) abort
  for [l:keys, l:command, l:description] in a:maps + [['<C-c>', 'MisarStop', 'stop the run'], ['g?', 'call misar#popup#keys()', 'show the keys']]
    call misar#keys#map('n', l:keys, l:command, 'Misar: ' . l:description)
  endfor
endfunction

function! misar#panel#set_question(keys, notice) abort
  let s:notice = a:notice
  call misar#keys#bind(0, a:keys)
  call misar#native#call('draw', 'notice', misar#panel#hides_question() ? s:notice : '')
endfunction

function! misar#panel#hides_question() abort
  return !empty(s:notice) && !misar#panel#is_visible()
endfunction

function! s:update_notice(...) abort
  if !empty(s:notice)
    call misar#native#call('draw', 'notice', misar#panel#hides_question() ? s:notice : '')
  endif
endfunction

function! misar#panel#set_bar(text) abort
  let s:bar = a:text
  call map(misar#transcript#windows(), 'setwinvar(v:val, "&" . s:bar_option, s:bar)')
endfunction

function! s:furnish(window, buffer, options) abort
  call misar#window#put(a:window, a:buffer)
  call misar#scratch#set_local(a:window, extend(copy(s:both), a:options))
  call setwinvar(a:window, 'misar_buffer', a:buffer)
endfunction

function! s:width() abort
  return min([&columns / 2, max([40, min([100, &columns * 42 / 100])])])
endfunction

" Command modifiers place the chat anew.
function! misar#panel#open(mods, enter) abort
  if !empty(getcmdwintype())
    return
  endif
  let l:placed = a:mods =~# 'tab\|vertical\|horizontal\|left\|right'
  if l:placed && a:mods !~# 'tab'
    call misar#panel#close()
  endif
  let [l:above, l:below] = l:placed ? [0, 0] : s:windows()
  if !l:above
    let l:command = l:placed ? a:mods . ' split' : l:below ? 'aboveleft split' : printf('botright vertical %d split', s:width())
    let l:above = misar#window#split(l:below ? l:below : win_getid(), l:command)
    call s:furnish(l:above, misar#transcript#buffer(), extend(copy(s:transcript), {s:bar_option: s:bar}))
  endif
  if !l:below
    let l:below = misar#window#split(l:above, printf('belowright %d split', g:misar#input#lowest))
    call s:furnish(l:below, misar#input#buffer(), s:input)
  endif
  if !getwinvar(l:above, 'misar_adopted')
    call setwinvar(l:above, 'misar_adopted', 1)
    call win_execute(l:below, 'resize ' . getwinvar(l:below, 'misar_height', g:misar#input#lowest))
    call misar#transcript#adopt(l:above)
  endif
  call s:update_notice()
  if a:enter
    call win_gotoid(l:below)
    call cursor(line('$'), col([line('$'), '$']))
    call misar#window#start_typing()
  endif
endfunction

" Gives whether it was open.
function! misar#panel#close() abort
  let l:windows = filter(reverse(s:windows()), 'v:val')
  if index(l:windows, win_getid()) >= 0
    call misar#window#stop_typing()
  endif
  for l:window in l:windows
    call setwinvar(l:window, 'misar_buffer', 0)
    if !misar#window#close(l:window)
      call win_execute(l:window, 'hide enew')
    endif
  endfor
  call s:update_notice()
  return !empty(l:windows)
endfunction

" Half a chat is of no use, unless the user has kept it as the only window.
function! s:close_leftover(_) abort
  if index(s:windows(), 0) >= 0 && winnr('$') > 1 && empty(getcmdwintype())
    call misar#panel#close()
  endif
  call s:update_notice()
endfunction

" A file that is opened from the chat, in its window or a split of it, belongs in an editing window.
function! s:move_stray(window, _) abort
  let [l:stray, l:own, l:chat] = [winbufnr(a:window), getwinvar(a:window, 'misar_buffer', 0), s:windows()[0]]
  let l:squeezed_in = l:chat && win_id2win(a:window) && win_screenpos(a:window)[1] >= win_screenpos(l:chat)[1]
  if l:own ? l:stray == l:own || !bufloaded(l:own) : !l:squeezed_in || !empty(win_gettype(a:window)) || empty(misar#focus#file_of(l:stray))
    return
  endif
  let [l:cursor, l:beside] = [getcurpos(a:window), winwidth(a:window) != winwidth(l:chat)]
  if l:own
    call misar#window#put(a:window, l:own)
  elseif misar#window#close(a:window)
    call win_execute(l:chat, 'vertical resize ' . s:width())
  endif
  call win_gotoid(misar#window#for_files())
  execute 'silent' (l:own ? 'hide buffer' : l:beside ? 'vertical split | buffer' : 'split | buffer') l:stray
  call setpos('.', l:cursor)
endfunction

function! s:watch_for_stray(window) abort
  if getwinvar(a:window, 'misar_buffer', 0)
    call timer_start(0, function('s:move_stray', [win_getid()]))
  endif
endfunction

" :quit in the last file, or in a chat that stands alone, should end as it would without the chat.
function! s:before_quit() abort
  let l:others = filter(s:windows(), 'v:val && v:val != win_getid()')
  let l:is_quiet = misar#status().state ==# 'idle' && getbufline(misar#input#existing(), 1, 2) ==# ['']
  if len(l:others) == winnr('$') - 1 && (get(w:, 'misar_buffer', 0) || l:is_quiet && !&modified && !empty(bufname()))
    call map(l:others, 'misar#window#close(v:val)')
  endif
endfunction

augroup misar_panel
  autocmd!
  autocmd WinClosed * if getwinvar(+expand('<amatch>'), 'misar_buffer', 0) | call timer_start(0, function('s:close_leftover')) | endif
  autocmd BufWinEnter * call s:watch_for_stray(winnr())
  autocmd WinNew * call s:watch_for_stray(winnr('#'))
  autocmd QuitPre * call s:before_quit()
  autocmd TabEnter * call timer_start(0, function('s:update_notice'))
augroup END

let &cpoptions = s:cpoptions
