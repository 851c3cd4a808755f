" The chat's two windows: the transcript, and the input below it.

let s:layout = g:misar#tables#layout
let s:options = g:misar#tables#windows
let s:hints = g:misar#tables#hints
" Vim has no window bar, so the transcript's status line serves.
let s:bar = ' '
" Says that a question is open, for as long as the chat is out of view.
let s:notice = ''
" Says that another chat is asking.
let s:elsewhere = ''

function! misar#panel#hints() abort
  if &paste
    return s:hints.pasting
  elseif g:misar#status#current.state !=# 'running'
    return s:hints.idle
  endif
  return printf(s:hints.running, mode() ==# 'i' ? s:hints.stop_while_typing : s:hints.stop)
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

function! misar#panel#set_question(keys, notice) abort
  let s:notice = a:notice
  call misar#answers#bind(0, a:keys)
  call misar#popup#notice(misar#panel#corner_text())
endfunction

function! misar#panel#hides_question() abort
  return !empty(s:notice) && !misar#panel#is_visible()
endfunction

function! misar#panel#set_elsewhere(notice) abort
  let s:elsewhere = a:notice
  call misar#popup#notice(misar#panel#corner_text())
endfunction

" Empty if no question needs the corner.
function! misar#panel#corner_text() abort
  return misar#panel#hides_question() ? s:notice : s:elsewhere
endfunction

function! s:update_notice(...) abort
  if !empty(s:notice . s:elsewhere)
    call misar#popup#notice(misar#panel#corner_text())
  endif
endfunction

function! misar#panel#set_bar(text) abort
  let s:bar = a:text
  for l:window in misar#transcript#windows()
    call setwinvar(l:window, '&statusline', s:bar)
  endfor
endfunction

function! s:furnish(window, buffer, tables) abort
  call misar#window#put(a:window, a:buffer)
  for l:options in [s:options.chat] + a:tables
    call misar#window#set_options(a:window, l:options)
  endfor
  call setwinvar(a:window, 'misar_buffer', a:buffer)
endfunction

function! s:width() abort
  let l:share = min([s:layout.widest, &columns * s:layout.percent / 100])
  return min([&columns / 2, max([s:layout.narrowest, l:share])])
endfunction

" Command modifiers place the chat anew.
function! misar#panel#open(mods, enter) abort
  if !empty(getcmdwintype())
    return
  endif
  let l:placed = a:mods =~# g:misar#tables#patterns.placing
  if l:placed && a:mods !~# 'tab'
    call misar#panel#close()
  endif
  let [l:above, l:below] = l:placed ? [0, 0] : s:windows()
  if !l:above
    let l:place = l:placed ? a:mods : l:below ? 'aboveleft' : 'botright vertical ' . s:width()
    let l:above = misar#window#split(l:below ? l:below : win_getid(), l:place . ' split')
    let l:options = [s:options.transcript, s:options.transcript_in_vim, {'statusline': s:bar}]
    call s:furnish(l:above, misar#transcript#buffer(), l:options)
  endif
  if !l:below
    let l:below = misar#window#split(l:above, printf('belowright %d split', s:layout.input_lowest))
    call s:furnish(l:below, misar#input#buffer(), [s:options.input, {'statusline': ' %{%misar#panel#hints()%}'}])
  endif
  if !getwinvar(l:above, 'misar_adopted')
    call setwinvar(l:above, 'misar_adopted', 1)
    call win_execute(l:below, 'resize ' . getwinvar(l:below, 'misar_height', s:layout.input_lowest))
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

function! s:watch_for_leftover(window) abort
  if getwinvar(a:window, 'misar_buffer', 0)
    call timer_start(0, function('s:close_leftover'))
  endif
endfunction

function! s:is_file_in_chat(window, chat) abort
  let l:is_squeezed_in = a:chat && win_id2win(a:window) && win_screenpos(a:window)[1] >= win_screenpos(a:chat)[1]
  return l:is_squeezed_in && empty(win_gettype(a:window)) && !empty(misar#focus#file_of(winbufnr(a:window)))
endfunction

" A file that is opened from the chat, in its window or a split of it, belongs in an editing window.
function! s:move_stray(window, _) abort
  let l:stray = winbufnr(a:window)
  let l:own = getwinvar(a:window, 'misar_buffer', 0)
  let l:chat = s:windows()[0]
  if l:own ? l:stray == l:own || !bufloaded(l:own) : !s:is_file_in_chat(a:window, l:chat)
    return
  endif
  let l:cursor = getcurpos(a:window)
  let l:beside = winwidth(a:window) != winwidth(l:chat)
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
  let l:is_quiet = g:misar#status#current.state ==# 'idle' && getbufline(misar#input#existing(), 1, 2) ==# ['']
  if len(l:others) == winnr('$') - 1 && (get(w:, 'misar_buffer', 0) || l:is_quiet && !&modified && !empty(bufname()))
    for l:window in l:others
      call misar#window#close(l:window)
    endfor
  endif
endfunction

augroup misar_panel
  autocmd!
  autocmd WinClosed * call s:watch_for_leftover(+expand('<amatch>'))
  autocmd BufWinEnter * call s:watch_for_stray(winnr())
  autocmd WinNew * call s:watch_for_stray(winnr('#'))
  autocmd QuitPre * call s:before_quit()
  autocmd TabEnter * call timer_start(0, function('s:update_notice'))
augroup END
