" The host's operations, besides those that channel.vim hands on. src/frontend/editor/messages.rs describes them.

function! misar#ops#splice(op) abort
  call misar#transcript#splice(a:op)
endfunction

function! misar#ops#bar(op) abort
  call misar#panel#set_bar(a:op.text)
endfunction

function! misar#ops#fire(op) abort
  call misar#status#fire(a:op.event, a:op.data)
endfunction

function! misar#ops#notify(op) abort
  if a:op.always || !misar#panel#is_visible()
    call misar#status#echo(a:op.text, a:op.level)
  endif
endfunction

function! misar#ops#elsewhere(op) abort
  call misar#panel#set_elsewhere(a:op.notice)
endfunction

function! misar#ops#question(op) abort
  call misar#panel#set_question(a:op.keys, a:op.notice)
endfunction

function! misar#ops#ask_why(op) abort
  let l:press = {'type': 'press', 'question': a:op.question, 'key': 'no_because'}
  call misar#popup#ask(g:misar#tables#words.why_not, {text -> misar#host#notify(extend(l:press, {'comment': text}))})
endfunction

function! misar#ops#edit_command(op) abort
  call misar#revising#command(a:op)
endfunction

function! misar#ops#edit_proposal(op) abort
  call misar#revising#proposal(a:op)
endfunction

" It waits for the batch to end, because the prompt blocks until it is answered.
function! misar#ops#enter(op) abort
  call timer_start(0, function('s:enter', [a:op]))
endfunction

function! s:enter(op, _) abort
  let l:text = ''
  try
    redraw
    let l:text = call(a:op.secret ? 'inputsecret' : 'input', [a:op.title . ': '])
  finally
    call misar#host#notify({'type': 'entered', 'question': a:op.question, 'text': l:text})
    echo ''
    redraw
  endtry
endfunction

function! misar#ops#ask_comment(op) abort
  let l:press = {'type': 'press', 'question': a:op.question, 'key': 'comment'}
  call misar#popup#ask(g:misar#tables#words.comment, {text -> misar#host#notify(extend(l:press, {'comment': text}))})
endfunction

function! misar#ops#input(op) abort
  call call(a:op.keep ? 'misar#input#restore' : 'misar#input#set', [a:op.text])
endfunction

function! misar#ops#draft(op) abort
  call misar#input#restore(a:op.text)
  call misar#panel#open('', 1)
endfunction

" It waits for the batch to end, because the user's autocommands for the file may take their time.
function! misar#ops#jump(op) abort
  call misar#window#need_normal_mode()
  call timer_start(0, function('s:jump', [a:op]))
endfunction

function! s:jump(op, _) abort
  call win_gotoid(misar#window#for_files())
  normal! m'
  let l:buffer = misar#files#load(a:op.path)
  call misar#swap#unoffered({-> execute('hide buffer ' . l:buffer)})
  setlocal buflisted
  call cursor(a:op.line, a:op.column)
  normal! zvzz
endfunction

function! misar#ops#toggle_fold(_) abort
  if bufnr() == misar#transcript#existing()
    silent! normal! za
  endif
endfunction

function! misar#ops#register(op) abort
  call setreg('"', a:op.lines, 'l')
  if &clipboard =~# 'unnamed'
    call setreg(&clipboard =~# 'unnamedplus' ? '+' : '*', a:op.lines, 'l')
  endif
endfunction

function! misar#ops#set_quickfix(op) abort
  let l:items = map(a:op.items, '{"filename": fnamemodify(v:val.file, ":."), "lnum": v:val.line, "text": v:val.text}')
  call setqflist([], ' ', {'title': a:op.title, 'items': l:items, 'nr': '$'})
endfunction

function! misar#ops#open_quickfix(_) abort
  call misar#window#need_normal_mode()
  call win_gotoid(misar#window#for_files())
  belowright copen
endfunction

" Marks the line that a debugged program is stopped at, and shows it unless the user is working in that window.
function! misar#ops#paused(op) abort
  call sign_unplace('misar_paused')
  if has_key(a:op, 'at')
    let l:buffer = misar#files#load(a:op.at.file)
    let l:window = misar#focus#window()
    call sign_define('MisarPaused', {'text': '=>', 'texthl': 'MisarRunning', 'linehl': 'MisarPaused'})
    call sign_place(0, 'misar_paused', 'MisarPaused', l:buffer, {'lnum': a:op.at.line, 'priority': 50})
    let l:window = bufwinid(l:buffer) > 0 ? bufwinid(l:buffer) : l:window
    if l:window && l:window != win_getid()
      call misar#window#put(l:window, l:buffer)
      call win_execute(l:window, ['call cursor(a:op.at.line, 1)', 'normal! zvzz'])
    endif
  endif
endfunction

function! misar#ops#unmap(_) abort
  call misar#keys#remove_defaults()
endfunction

function! misar#ops#follow(op) abort
  call misar#files#rename(a:op.buffer, a:op.to)
endfunction

function! misar#ops#reread(op) abort
  call misar#files#reread(a:op.buffer, a:op.disk, get(a:op, 'encoding', ''))
endfunction

function! misar#ops#save(op) abort
  return misar#files#save_unless_outdated(a:op.buffer)
endfunction

function! misar#ops#swap(op) abort
  for l:buffer in filter(a:op.buffers, 'bufloaded(v:val)')
    call misar#files#unprompted(printf('call setbufvar(%d, "&swapfile", %d)', l:buffer, a:op.wanted ? 1 : 0))
  endfor
endfunction

function! misar#ops#forget(op) abort
  call misar#files#forget(a:op.buffer)
endfunction

" Vim has none.
function! misar#ops#diagnostics(_) abort
  return []
endfunction

function! misar#ops#quickfix(_) abort
  return misar#focus#quickfix()
endfunction

function! misar#ops#terminal(op) abort
  return misar#focus#terminal(a:op.lines)
endfunction

function! misar#ops#last_selection(_) abort
  return misar#focus#last_selection()
endfunction

function! misar#ops#review_close(_) abort
  call misar#review#close()
endfunction
