" Inline completions: reports typing, and shows and inserts what the host suggests.
scriptencoding utf-8

let s:enabled = 0
let s:wants_keys = 0
" What is left of the suggestion, and the place that it goes on from.
let s:text = ''
let s:place = {}
" The keys that are mapped while a suggestion shows.
let s:mapped = []
let s:keys = {'<Tab>': 'all', '<C-l>': 'all', '<C-Down>': 'line', '<C-Right>': 'word'}
let s:parts = {'all': '.*', 'line': "^[[:space:]]*[^\n]*", 'word': '^[[:space:]]*\%(\k\+\|.\)'}

function! misar#ghost#begin() abort
  " What is typed into a block is copied to its other lines, which works for one line only.
  let s:in_block = visualmode() ==# "\<C-v>" && line("'<") == line('.') && line("'>") > line('.')
  let l:wanted = !empty(misar#focus#file_of(bufnr())) && !empty(misar#host#option('inlineCompletions', 1))
  if l:wanted && g:misar#supported && !&compatible && misar#host#start_quietly()
    call misar#host#notify({'report': 'inserting'})
  endif
endfunction

function! misar#ghost#configure(op) abort
  let [l:was_enabled, s:enabled, s:wants_keys] = [s:enabled, a:op.enabled, a:op.keys]
  augroup misar_ghost
    autocmd!
    if s:enabled
      autocmd TextChangedI,TextChangedP,CursorMovedI,CompleteDone * call s:follow()
      " Ctrl-C does not fire InsertLeave.
      autocmd ModeChanged * if mode() !=# 'i' | call misar#ghost#dismiss() | endif
      autocmd BufLeave * call misar#ghost#dismiss()
    endif
  augroup END
  if s:enabled && !l:was_enabled
    call s:follow()
  endif
endfunction

function! s:here() abort
  let l:line = getline('.')
  return {'buffer': bufnr(), 'row': line('.') - 1, 'before': strpart(l:line, 0, col('.') - 1), 'after': strpart(l:line, col('.') - 1)}
endfunction

function! s:is_typing() abort
  return mode() ==# 'i' && !pumvisible() && !&paste && empty(reg_recording()) && get(b:, 'misar_completions', 1)
        \ && !empty(misar#focus#file_of(bufnr())) && !misar#focus#is_encrypted(bufnr())
endfunction

" Takes what has been typed off the suggestion. Gives whether any of it is left.
function! s:advance(here) abort
  if empty(s:text) || a:here.buffer != s:place.buffer || a:here.after !=# s:place.after || a:here.row < s:place.row
    return 0
  endif
  let l:whole = s:place.before . s:text
  let l:typed = join(getline(s:place.row + 1, a:here.row) + [a:here.before], "\n")
  let [s:text, s:place] = [stridx(l:whole, l:typed) == 0 && len(l:typed) >= len(s:place.before) ? l:whole[len(l:typed) :] : '', a:here]
  return !empty(s:text)
endfunction

function! s:follow() abort
  let l:here = s:here()
  if !s:is_typing()
    call misar#ghost#dismiss()
  elseif l:here ==# s:place
    return
  elseif s:advance(l:here)
    call s:draw()
  else
    call s:hide()
    let s:place = l:here
    call misar#host#notify(extend({'report': 'typed', 'file': misar#focus#file_of(bufnr()), 'filetype': &filetype}, l:here))
  endif
endfunction

function! misar#ghost#show(op) abort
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
    let l:lines = l:lines[: l:room - 1][: -2] + [printf('%s … %d more', l:lines[l:room - 1], len(l:lines) - l:room)]
  endif
  call misar#native#call('draw', 'ghost', s:drawn_in, l:lines)
  for l:key in keys(s:wants_keys && empty(s:mapped) ? s:keys : {})
    " Neovim has a map of its own for Tab, which only matters inside a snippet.
    let l:map = maparg(l:key, 'i', 0, 1)
    if empty(l:map) || get(l:map, 'desc', '') =~# '^vim\.snippet' && !luaeval('vim.snippet.active()')
      call misar#keys#map('i', l:key, printf('call misar#ghost#press(%d)', index(keys(s:keys), l:key)), 'Misar: accept the completion')
      call add(s:mapped, l:key)
    endif
  endfor
endfunction

function! s:hide() abort
  let [l:buffer, l:mapped, s:text, s:drawn_in, s:mapped] = [get(s:, 'drawn_in'), s:mapped, '', 0, []]
  if l:buffer && bufloaded(l:buffer)
    call misar#native#call('draw', 'ghost', l:buffer, [])
    call map(l:mapped, {_, key -> misar#native#call('buffers', 'execute', l:buffer, 'silent! iunmap <buffer> ' . key)})
  endif
endfunction

function! misar#ghost#dismiss() abort
  if !empty(s:place)
    call s:hide()
    let s:place = {}
    call misar#host#notify({'report': 'left'})
  endif
endfunction

function! misar#ghost#is_shown() abort
  return !empty(s:text)
endfunction

" A key whose suggestion has just gone does its usual job.
function! misar#ghost#press(index) abort
  let l:key = keys(s:keys)[a:index]
  if !misar#ghost#accept(s:keys[l:key])
    call feedkeys(eval('"\' . l:key . '"'), 'in')
  endif
endfunction

" `part` is 'all', 'line' or 'word'. Gives whether there was a suggestion.
function! misar#ghost#accept(part) abort
  if !s:advance(s:here())
    return s:hide()
  endif
  let l:taken = matchstr(s:text, s:parts[a:part])
  call misar#native#call('draw', 'ghost', bufnr(), [])
  if l:taken !~# "\n"
    " As if typed, so that `.` repeats it. Ctrl-V keeps abbreviations and 'expandtab' out of it.
    call feedkeys(substitute(l:taken, '[[:punct:][:space:]]', "\<C-v>&", 'g'), 'in')
    return 1
  endif
  " Typing a line break would add indent and comment leaders.
  let l:lines = split(s:place.before . l:taken, "\n", 1)
  let [l:row, l:column] = [line('.'), len(l:lines[-1]) + 1]
  let l:lines[-1] .= s:place.after
  call setline(l:row, l:lines[0])
  call append(l:row, l:lines[1:])
  call cursor(l:row + len(l:lines) - 1, l:column)
  call s:follow()
  return 1
endfunction
