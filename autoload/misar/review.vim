" Puts a proposed change on screen, and the user's windows back afterwards.

" The window that files are shown in when none shows them. A borrowed one has the `buffer` and
" `view` that it had; a new split has the `sizes` from before it.
let s:stage = {}
" 'file' or 'scratch', by buffer.
let s:buffers = {}
" The buffers that the user has changed during the review.
let s:typed_in = {}
" Where the user was before going to a hunk.
let s:origin = {}
" As the host has last counted the cursor's moves.
let g:misar#review#moves = 0
" The side-by-side view's buffers.
let s:pair = []

augroup misar_review
augroup END

function! s:canvas(buffer) abort
  let l:info = getwininfo(filter([bufwinid(a:buffer), misar#focus#window(), win_getid()], 'v:val > 0')[0])[0]
  " The signs may open a column that is not there yet.
  let l:signs = getwinvar(l:info.winid, '&signcolumn') =~# '^auto' && l:info.textoff < s:bare_offset(l:info) + 2 ? 2 : 0
  " Vim wraps virtual text that reaches the last column.
  let l:width = max([0, l:info.width - l:info.textoff - l:signs - 1])
  let l:tabstop = getbufvar(a:buffer, '&tabstop')
  return {'buffer': a:buffer, 'width': l:width, 'height': l:info.height, 'tabstop': l:tabstop, 'scrolls': v:false}
endfunction

" The width of a window's number and fold columns.
function! s:bare_offset(info) abort
  let l:Option = {name -> getwinvar(a:info.winid, '&' . name)}
  let l:digits = max([l:Option('numberwidth'), len(line('$', a:info.winid)) + 1])
  let l:numbers = l:Option('number') || l:Option('relativenumber') ? l:digits : 0
  return l:numbers + str2nr(l:Option('foldcolumn'))
endfunction

function! misar#review#has(buffer) abort
  return has_key(s:buffers, a:buffer)
endfunction

function! misar#review#load(op) abort
  if has_key(s:buffers, get(a:op, 'buffer')) && bufloaded(a:op.buffer)
    return s:canvas(a:op.buffer)
  endif
  let l:is_scratch = has_key(a:op, 'lines')
  let l:buffer = l:is_scratch ? misar#scratch#of_file(a:op.label, a:op.path, a:op.lines) : misar#files#load(a:op.path)
  let s:buffers[l:buffer] = l:is_scratch ? 'scratch' : 'file'
  call misar#answers#bind(l:buffer, a:op.keys)
  call misar#lens#clear(l:buffer)
  let l:report = printf('call misar#host#notify({"type": "changed", "buffer": %d})', l:buffer)
  execute printf('autocmd misar_review TextChanged,InsertLeave,BufWinEnter <buffer=%d>', l:buffer) l:report
  let l:note = printf('call s:note_typing(%d)', getbufvar(l:buffer, 'changedtick'))
  execute printf('autocmd misar_review TextChanged,TextChangedI <buffer=%d>', l:buffer) l:note
  execute 'autocmd misar_review' exists('##WinResized') ? 'WinResized' : 'VimResized' '*' l:report
  return s:canvas(l:buffer)
endfunction

function! s:note_typing(tick) abort
  if &modified && b:changedtick != a:tick
    let s:typed_in[bufnr()] = 1
    let &l:buflisted = 1
  endif
endfunction

" `invited` is set when the user has asked to go there, so that their own window may be used.
function! s:take_stage(invited) abort
  let l:window = misar#focus#window()
  let l:pinned = getwinvar(l:window, '&diff') || exists('+winfixbuf') && getwinvar(l:window, '&winfixbuf')
  let l:is_free = l:window && (a:invited || l:window != win_getid())
  if l:is_free && !l:pinned && empty(getbufvar(winbufnr(l:window), '&bufhidden'))
    let l:view = misar#window#evaluate(l:window, 'winsaveview()')
    return {'window': l:window, 'buffer': winbufnr(l:window), 'view': l:view}
  endif
  let l:sizes = winrestcmd()
  let l:made = misar#window#split(l:window ? l:window : win_getid(), l:window ? 'belowright split' : 'topleft vsplit')
  return {'window': l:made, 'sizes': l:sizes}
endfunction

function! misar#review#show(op) abort
  call misar#window#need_freedom()
  if a:op.enter && empty(s:origin) && !has_key(s:buffers, bufnr())
    let s:origin = {'window': win_getid(), 'typing': mode() ==# 'i'}
  endif
  if a:op.enter
    call misar#window#need_normal_mode()
    call misar#review#close_pair()
  endif
  if bufwinid(a:op.buffer) == -1
    if empty(s:stage) || !win_id2win(s:stage.window)
      call s:give_stage_back()
      let s:stage = s:take_stage(a:op.enter)
    endif
    call misar#window#put(s:stage.window, a:op.buffer)
  endif
  return s:canvas(a:op.buffer)
endfunction

function! misar#review#scroll(op) abort
  let l:here = bufnr() == a:op.buffer
  let l:window = l:here ? win_getid() : bufwinid(a:op.buffer)
  if a:op.enter
    call misar#window#need_normal_mode()
  endif
  let g:misar#review#moves = a:op.moves
  if l:window == -1
    return
  elseif a:op.enter
    call win_gotoid(l:window)
  endif
  " The cursor of a window that the user is working in is theirs.
  if a:op.enter || !l:here
    call win_execute(l:window, 'call s:bring_into_view(a:op.row + 1, a:op.height)')
  endif
  let l:unseen = l:here && (a:op.row + 1 < line('w0') || a:op.row > line('w$'))
  if a:op.enter
    echo ''
  elseif l:unseen || !misar#panel#is_visible()
    call misar#status#echo(a:op.hint, 'info')
  endif
endfunction

function! s:bring_into_view(line, height) abort
  let l:top = line('w0')
  call cursor(min([a:line, line('$')]), 1)
  normal! zv
  if winline() + a:height > winheight(0) || line('w0') != l:top || line('.') == l:top
    call winrestview({'topline': max([1, line('.') - g:misar#tables#layout.above_hunk])})
  endif
endfunction

" Gives whether it was open.
function! misar#review#close_pair() abort
  let l:open = filter(s:pair, 'bufexists(v:val)')
  let s:pair = []
  if !empty(l:open)
    let l:inside = index(l:open, bufnr()) >= 0
    execute 'silent! bwipeout!' join(l:open)
    call win_gotoid(l:inside ? s:before_pair : win_getid())
  endif
  return !empty(l:open)
endfunction

" A tab of its own leaves the user's diffs alone.
function! misar#review#side_by_side(op) abort
  if misar#review#close_pair()
    return
  endif
  call misar#window#need_normal_mode()
  let s:before_pair = win_getid()
  let l:now = misar#scratch#of_file(a:op.labels[0], a:op.path, a:op.before)
  let s:pair = [l:now, misar#scratch#of_file(a:op.labels[1], a:op.path, a:op.after)]
  for [l:buffer, l:command] in [[s:pair[0], 'tab split'], [s:pair[1], 'belowright vertical split']]
    call win_gotoid(misar#window#split(win_getid(), l:command))
    call misar#window#put(win_getid(), l:buffer)
    setlocal bufhidden=wipe nowinfixwidth nowinfixheight
    call misar#keys#map(g:misar#tables#keys.comparison)
  endfor
  windo diffthis
  wincmd =
  silent! normal! gg]c[c
  redraw
  call misar#status#echo(g:misar#tables#words.comparing, 'info')
endfunction

function! s:has_content(buffer) abort
  return !empty(bufname(a:buffer)) || getbufvar(a:buffer, '&modified')
endfunction

function! s:give_stage_back() abort
  let l:stage = s:stage
  let s:stage = {}
  let l:buffer = empty(l:stage) ? -1 : winbufnr(l:stage.window)
  " Rejecting a new file leaves its window blank.
  let l:kind = get(s:buffers, l:buffer, l:buffer > 0 && !s:has_content(l:buffer) ? 'file' : '')
  " A window in which the user has opened something else, or has typed, is theirs now.
  if empty(l:kind) || l:kind ==# 'file' && get(s:typed_in, winbufnr(l:stage.window))
    return
  elseif has_key(l:stage, 'sizes')
    let l:others = filter(gettabinfo(win_id2tabwin(l:stage.window)[0])[0].windows, 'v:val != l:stage.window')
    if misar#window#close(l:stage.window) && !empty(l:others)
      call win_execute(l:others[0], l:stage.sizes, 'silent!')
    endif
  elseif bufexists(l:stage.buffer) && (l:kind ==# 'scratch' || s:has_content(l:stage.buffer))
    call misar#window#put(l:stage.window, l:stage.buffer)
    call win_execute(l:stage.window, 'call winrestview(l:stage.view)')
  elseif l:kind ==# 'scratch'
    call win_execute(l:stage.window, 'hide enew')
  endif
endfunction

function! misar#review#close() abort
  if !empty(s:stage)
    call misar#window#need_freedom()
  endif
  autocmd! misar_review
  call misar#review#close_pair()
  let l:is_only_looking = has_key(s:buffers, bufnr()) && !has_key(s:typed_in, bufnr()) && mode() ==# 'n'
  if !empty(s:origin) && l:is_only_looking && win_gotoid(s:origin.window) && s:origin.typing
    call misar#window#start_typing()
  endif
  call s:give_stage_back()
  for [l:buffer, l:kind] in items(s:buffers)
    if l:kind ==# 'scratch'
      execute 'silent! bwipeout!' l:buffer
    elseif bufloaded(+l:buffer)
      call misar#answers#bind(+l:buffer, [])
      call misar#marks#clear_review(+l:buffer)
      call misar#lens#restore(+l:buffer)
    endif
  endfor
  let s:buffers = {}
  let s:origin = {}
  let s:typed_in = {}
  let g:misar#review#moves = 0
endfunction
