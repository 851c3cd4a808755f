" Buffer primitives. The host decides what to read and change.
let s:cpoptions = &cpoptions
set cpoptions&vim

function! s:boolean(value) abort
  return a:value ? v:true : v:false
endfunction

" Runs an Ex command in a buffer, shown or not.
function! misar#buffers#execute(buffer, command) abort
  if bufnr() == a:buffer
    return win_execute(win_getid(), a:command)
  endif
  let l:directory = getcwd()
  try
    return s:execute_elsewhere(a:buffer, a:command)
  finally
    call misar#files#stay_in(l:directory, a:buffer)
  endtry
endfunction

function! s:execute_elsewhere(buffer, command) abort
  let l:windows = win_findbuf(a:buffer)
  if !empty(l:windows)
    return win_execute(l:windows[0], a:command)
  endif
  " Only autocommands can enter a hidden buffer without touching a window of the user's.
  let s:command = a:command
  let s:failure = ''
  let s:ignored = &eventignore
  set eventignore=
  augroup misar_inside
    execute printf('autocmd User <buffer=%d> ++nested call s:inside()', a:buffer)
    doautoall <nomodeline> misar_inside User
    execute printf('autocmd! User <buffer=%d>', a:buffer)
  augroup END
  let &eventignore = s:ignored
  if !empty(s:failure)
    throw substitute(s:failure, '^Vim.\{-}:', '', '')
  endif
endfunction

function! s:inside() abort
  augroup END
  let &eventignore = s:ignored
  try
    execute s:command
  catch
    let s:failure = v:exception
  endtry
  augroup misar_inside
endfunction

" One empty line and no line at all look alike, except in size.
function! s:is_empty(buffer) abort
  if getbufline(a:buffer, 1, 2) !=# ['']
    return 0
  endif
  let s:bytes = 0
  call misar#buffers#execute(a:buffer, 'let s:bytes = wordcount().bytes')
  return s:bytes == 0
endfunction

function! misar#buffers#buffers(request) abort
  let l:loaded = getbufinfo(a:request.unsaved_only ? {'bufloaded': 1, 'bufmodified': 1} : {'bufloaded': 1})
  call filter(l:loaded, 'v:val.name[0] ==# "/" && empty(getbufvar(v:val.bufnr, "&buftype"))')
  return map(l:loaded, {_, info -> extend(s:reading(info.bufnr), {
        \ 'id': info.bufnr,
        \ 'name': info.name,
        \ 'unsaved': s:boolean(info.changed),
        \ 'swap': empty(swapname(info.bufnr)) ? '' : fnamemodify(swapname(info.bufnr), ':p'),
        \ })})
endfunction

function! s:reading(buffer) abort
  let l:own = getbufvar(a:buffer, '&fileencoding')
  return {
        \ 'encoding': empty(l:own) && !misar#channel#is_bytewise() ? &encoding : l:own,
        \ 'opened': s:boolean(buflisted(a:buffer) && !getbufvar(a:buffer, 'misar_listed', 0)),
        \ }
endfunction

function! misar#buffers#lines(request) abort
  let l:buffer = a:request.buffer
  if !bufloaded(l:buffer)
    throw 'its buffer was closed'
  endif
  let l:info = getbufinfo(l:buffer)[0]
  let l:lines = getbufline(l:buffer, a:request.from + 1, a:request.from + a:request.count)
  " Vim gives a NUL as a line break.
  if match(l:lines, "\n") >= 0
    throw 'it is a binary file'
  endif
  let l:reading = s:reading(l:buffer)
  return extend(l:reading, {
        \ 'text': join(l:lines, "\n"),
        \ 'total': s:is_empty(l:buffer) ? 0 : l:info.linecount,
        \ 'tick': l:info.changedtick,
        \ 'unsaved': s:boolean(l:info.changed),
        \ 'final_break': s:boolean(getbufvar(l:buffer, '&endofline')),
        \ 'read_only': s:boolean(getbufvar(l:buffer, '&readonly') || !getbufvar(l:buffer, '&modifiable')),
        \ 'ending': getbufvar(l:buffer, '&fileformat'),
        \ 'marked': s:boolean(getbufvar(l:buffer, '&bomb')),
        \ 'narrow': s:boolean(&encoding !~# '^u' && !empty(l:reading.encoding)),
        \ })
endfunction

function! misar#buffers#reload(request) abort
  for l:buffer in filter(a:request.buffers, 'bufloaded(v:val) && !getbufvar(v:val, "&modified")')
    let l:command = s:is_empty(l:buffer) ? 'call misar#files#reload_empty()' : 'call s:check_time()'
    call misar#buffers#execute(l:buffer, l:command)
  endfor
endfunction

function! s:check_time() abort
  let l:autoread = &autoread
  setlocal autoread
  execute 'silent checktime' bufnr()
  execute l:autoread == &g:autoread ? 'set autoread<' : 'let &l:autoread = l:autoread'
endfunction

function! misar#buffers#edit(request) abort
  if !bufloaded(a:request.buffer) || getbufvar(a:request.buffer, 'changedtick') != a:request.tick
    return {'stale': v:true}
  endif
  let s:request = a:request
  let s:outcome = {'stale': v:false}
  call misar#files#stay_in(getcwd(), a:request.buffer)
  let l:anchor = misar#selection#anchor(a:request.buffer)
  call misar#buffers#execute(a:request.buffer, 'call s:edit_here()')
  if s:outcome.stale
    return s:outcome
  endif
  call misar#selection#move_anchor(l:anchor, a:request.splices)
  " An insertion that is under way would otherwise go on outside any undo step.
  if mode() =~# '[iR]' && bufnr() == a:request.buffer
    call feedkeys("\<C-g>u", 'in')
  endif
  return s:outcome
endfunction

function! s:edit_here() abort
  if has_key(s:request, 'save_over') && !misar#files#claim(s:request.save_over)
    let s:outcome.stale = v:true
    return
  endif
  " Setting the option ends an undo step.
  let &g:undolevels = &g:undolevels
  for l:splice in s:request.splices
    " Lines that are rewritten in place keep their marks.
    let l:shared = min([l:splice.to - l:splice.from, len(l:splice.lines)])
    if l:shared > 0
      call setline(l:splice.from + 1, l:splice.lines[: l:shared - 1])
    endif
    if l:shared < len(l:splice.lines)
      call append(l:splice.from + l:shared, l:splice.lines[l:shared :])
    elseif l:splice.from + l:shared < l:splice.to
      silent call deletebufline('%', l:splice.from + l:shared + 1, l:splice.to)
    endif
  endfor
  let &l:endofline = !!s:request.final_break
  call misar#files#list()
  if has_key(s:request, 'save_over')
    let s:outcome.save_error = misar#files#save()
  endif
  let &g:undolevels = &g:undolevels
  let s:outcome.tick = b:changedtick
endfunction

let &cpoptions = s:cpoptions
