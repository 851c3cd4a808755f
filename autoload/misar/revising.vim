" Lets the user edit a proposed file or a command before accepting it.

let s:words = g:misar#tables#words
" The local value of 'undolevels' that stands for the global one.
let s:usual_undo = -123456

augroup misar_revising
augroup END

function! misar#revising#command(op) abort
  let l:message = {'type': 'revised', 'question': a:op.question}
  let l:Send = {text -> misar#host#notify(extend(l:message, {'text': text}))}
  call misar#popup#ask(s:words.command_title, l:Send, a:op.lines)
  let b:misar_revising = s:words.command_title
endfunction

" A tab of its own leaves the review's windows as they are.
function! misar#revising#proposal(op) abort
  call misar#window#need_freedom()
  call misar#window#need_normal_mode()
  let l:origin = win_getid()
  " The new window takes its options from this one, and the chat's do not suit code.
  call win_gotoid(misar#focus#window())
  let l:buffer = misar#scratch#of_file('edit', a:op.path, a:op.lines)
  call win_gotoid(misar#window#split(win_getid(), 'tab split'))
  call misar#window#put(win_getid(), l:buffer)
  setlocal buftype=acwrite bufhidden=wipe modifiable nomodified
  let &l:undolevels = s:usual_undo
  let b:misar_revising = s:words.revising
  let b:misar_copy = {'question': a:op.question, 'file': a:op.index, 'origin': l:origin}
  autocmd misar_revising BufWriteCmd <buffer> call s:hand_in()
  call cursor(a:op.row + 1, 1)
  redraw
  call misar#status#echo(s:words.revising, 'info')
endfunction

function! s:hand_in() abort
  if g:misar#status#question isnot b:misar_copy.question
    return misar#status#echo(s:words.no_question, 'info')
  endif
  setlocal nomodified
  " The buffer must outlast the command that writes it, which may go on to close its window.
  call timer_start(0, function('s:send', [bufnr(), b:misar_copy, join(getline(1, '$'), "\n")]))
endfunction

function! s:send(buffer, copy, text, _) abort
  execute 'silent! bwipeout!' a:buffer
  call win_gotoid(a:copy.origin)
  call misar#host#notify({'type': 'revised', 'question': a:copy.question, 'file': a:copy.file, 'text': a:text})
endfunction
