" Inline completions: reports typing, and shows and inserts what the host suggests.

let s:enabled = 0
let s:wants_keys = 0
" What is left of the suggestion, and the place that it goes on from.
let s:text = ''
let s:place = {}
" The keys that are mapped while a suggestion shows.
let s:mapped = []
let s:drawn_in = 0
let s:keys = g:misar#tables#keys.ghost
let s:patterns = g:misar#tables#patterns

function! misar#suggestion#begin() abort
  " What is typed into a block is copied to its other lines, which works for one line only.
  let s:in_block = visualmode() ==# "\<C-v>" && line("'<") == line('.') && line("'>") > line('.')
  let l:wanted = !empty(misar#focus#file_of(bufnr())) && !empty(misar#host#option('inlineCompletions', 1))
  if l:wanted && g:misar#commands#supported && !&compatible && misar#host#start_quietly()
    call misar#host#notify({'report': 'inserting'})
  endif
endfunction

function! misar#suggestion#configure(op) abort
  let l:was_enabled = s:enabled
  let s:enabled = a:op.enabled
  let s:wants_keys = a:op.keys
  augroup misar_ghost
    autocmd!
    if s:enabled
      autocmd TextChangedI,TextChangedP,CursorMovedI,CompleteDone * call s:follow()
      " Ctrl-C does not fire InsertLeave.
      autocmd ModeChanged * if mode() !=# 'i' | call misar#suggestion#dismiss() | endif
      autocmd BufLeave * call misar#suggestion#dismiss()
    endif
  augroup END
  if s:enabled && !l:was_enabled
    call s:follow()
  endif
endfunction

function! s:here() abort
  let l:line = getline('.')
  let l:before = strpart(l:line, 0, col('.') - 1)
  return {'buffer': bufnr(), 'row': line('.') - 1, 'before': l:before, 'after': strpart(l:line, len(l:before))}
endfunction

function! s:is_typing() abort
  let l:is_plain = mode() ==# 'i' && !pumvisible() && !&paste && empty(reg_recording())
  return l:is_plain && get(b:, 'misar_completions', 1) && s:is_plain_file()
endfunction

function! s:is_plain_file() abort
  return !empty(misar#focus#file_of(bufnr())) && !misar#focus#is_encrypted(bufnr())
endfunction

" Takes what has been typed off the suggestion. Gives whether any of it is left.
function! s:advance(here) abort
  if empty(s:text) || a:here.buffer != s:place.buffer || a:here.after !=# s:place.after || a:here.row < s:place.row
    return 0
  endif
  let l:whole = s:place.before . s:text
  let l:typed = join(getline(s:place.row + 1, a:here.row) + [a:here.before], "\n")
  let l:agrees = stridx(l:whole, l:typed) == 0 && len(l:typed) >= len(s:place.before)
  let s:text = l:agrees ? l:whole[len(l:typed) :] : ''
  let s:place = a:here
  return !empty(s:text)
endfunction

function! s:follow() abort
  let l:here = s:here()
  if !s:is_typing()
    call misar#suggestion#dismiss()
  elseif l:here ==# s:place
    return
  elseif s:advance(l:here)
    call s:draw()
  else
    call s:hide()
    let s:place = l:here
    let l:report = {'report': 'typed', 'file': misar#focus#file_of(bufnr()), 'filetype': &filetype}
    call misar#host#notify(extend(l:report, l:here))
  endif
endfunction

function! misar#suggestion#show(op) abort
  let l:typing = filter(copy(a:op.typing), 'v:key !~# "^file"')
  if s:is_typing() && l:typing ==# s:here() && l:typing ==# s:place
    let s:text = s:in_block ? split(a:op.text, "\n", 1)[0] : a:op.text
    call s:draw()
  endif
endfunction

function! s:draw() abort
  let s:drawn_in = bufnr()
  let l:lines = split(substitute(s:text, "\t", repeat(' ', &tabstop), 'g'), "\n", 1)
  " Rows below the window cannot be seen, and make Vim hide the cursor's line too.
  let l:room = winheight(0) - winline() + 1
  if len(l:lines) > l:room
    let l:last = printf(g:misar#tables#words.more_lines, l:lines[l:room - 1], len(l:lines) - l:room)
    let l:lines = l:lines[: l:room - 1][: -2] + [l:last]
  endif
  call s:paint(s:drawn_in, l:lines)
  for l:index in s:wants_keys && empty(s:mapped) ? range(len(s:keys)) : []
    let l:keys = s:keys[l:index].keys
    if empty(maparg(l:keys, 'i', 0, 1))
      execute printf('inoremap <buffer> <nowait> %s <Cmd>call misar#suggestion#press(%d)<CR>', l:keys, l:index)
      call add(s:mapped, l:keys)
    endif
  endfor
endfunction

" Shows lines at the cursor; [] removes them. Finding a property in a long buffer is slow, so their place is kept.
function! s:paint(buffer, lines) abort
  if exists('s:ghost_line')
    let l:near = [max([1, s:ghost_line - 2]), min([s:ghost_line + 15, getbufinfo(a:buffer)[0].linecount])]
    silent! let l:removed = call('prop_remove', [{'bufnr': a:buffer, 'type': 'MisarGhost', 'all': 1}] + l:near)
    if !get(l:, 'removed')
      call prop_remove({'bufnr': a:buffer, 'type': 'MisarGhost', 'all': 1})
    endif
    unlet s:ghost_line
  endif
  if !empty(a:lines)
    let s:ghost_line = line('.')
    call misar#marks#note()
    if !empty(a:lines[0])
      call prop_add(line('.'), col('.'), {'type': 'MisarGhost', 'text': a:lines[0]})
    endif
    for l:text in a:lines[1:]
      call prop_add(line('.'), 0, {'type': 'MisarGhost', 'text': l:text . ' ', 'text_align': 'below'})
    endfor
  endif
  " Vim 9.0 garbles the rows below when it redraws only a part of the window.
  noautocmd let &l:list = &l:list
endfunction

function! s:hide() abort
  let l:buffer = s:drawn_in
  let l:mapped = s:mapped
  let s:text = ''
  let s:drawn_in = 0
  let s:mapped = []
  if l:buffer && bufloaded(l:buffer)
    call s:paint(l:buffer, [])
    for l:keys in l:mapped
      call misar#buffers#execute(l:buffer, 'silent! iunmap <buffer> ' . l:keys)
    endfor
  endif
endfunction

function! misar#suggestion#dismiss() abort
  if !empty(s:place)
    call s:hide()
    let s:place = {}
    call misar#host#notify({'report': 'left'})
  endif
endfunction

function! misar#suggestion#is_shown() abort
  return !empty(s:text)
endfunction

" A key whose suggestion has just gone does its usual job.
function! misar#suggestion#press(index) abort
  let l:key = s:keys[a:index]
  if !misar#suggestion#accept(l:key.part)
    call feedkeys(eval('"\' . l:key.keys . '"'), 'in')
  endif
endfunction

" `part` is 'all', 'line' or 'word'. Gives whether there was a suggestion.
function! misar#suggestion#accept(part) abort
  if !s:advance(s:here())
    return s:hide()
  endif
  let l:taken = matchstr(s:text, s:patterns.parts[a:part])
  call s:paint(bufnr(), [])
  if l:taken !~# "\n"
    " As if typed, so that `.` repeats it.
    call feedkeys(substitute(l:taken, s:patterns.literal, "\<C-v>&", 'g'), 'in')
    return 1
  endif
  " Typing a line break would add indent and comment leaders.
  let l:lines = split(s:place.before . l:taken, "\n", 1)
  let l:row = line('.')
  let l:column = len(l:lines[-1]) + 1
  let l:lines[-1] .= s:place.after
  call setline(l:row, l:lines[0])
  call append(l:row, l:lines[1:])
  call cursor(l:row + len(l:lines) - 1, l:column)
  call s:follow()
  return 1
endfunction
