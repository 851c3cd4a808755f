" The JSON channel to the host, and the host's one way in.
let s:cpoptions = &cpoptions
set cpoptions&vim

" The operations that have no function in ops.vim.
let s:handlers = {
      \ 'buffers': 'misar#buffers#buffers',
      \ 'lines': 'misar#buffers#lines',
      \ 'reload': 'misar#buffers#reload',
      \ 'edit': 'misar#buffers#edit',
      \ 'status': 'misar#status#update',
      \ 'highlights': 'misar#marks#define',
      \ 'pick': 'misar#picker#open',
      \ 'menu': 'misar#menu#show',
      \ 'completions': 'misar#suggestion#configure',
      \ 'suggestion': 'misar#suggestion#show',
      \ 'lensing': 'misar#lens#configure',
      \ 'lenses': 'misar#lens#show',
      \ 'signing': 'misar#signs#configure',
      \ 'signs': 'misar#signs#place',
      \ 'review_load': 'misar#review#load',
      \ 'review_show': 'misar#review#show',
      \ 'review_marks': 'misar#marks#review',
      \ 'review_scroll': 'misar#review#scroll',
      \ 'side_by_side': 'misar#review#side_by_side',
      \ }

function! misar#channel#start(argv) abort
  let l:stderr = []
  let s:job = job_start(a:argv, {
        \ 'mode': 'json', 'err_mode': 'nl', 'noblock': 1,
        \ 'out_cb': function('s:receive'),
        \ 'err_cb': {_, line -> len(l:stderr) < 10 ? add(l:stderr, line) : 0},
        \ 'close_cb': {_ -> misar#host#exited(join(l:stderr, "\n"))},
        \ })
  if misar#channel#is_bytewise()
    silent! call ch_sendexpr(s:job, 'bytewise')
  endif
  return job_status(s:job) !=# 'fail'
endfunction

" Without a locale Vim calls its text Latin-1, though it is whatever bytes the files and the terminal give.
function! misar#channel#is_bytewise() abort
  return &encoding ==# 'latin1' && v:ctype !~? '8859' && has('iconv')
endfunction

" JSON would lose a byte that is not UTF-8, so it goes as its stand-in: see src/text/document/strays.rs.
function! s:escaped(value) abort
  let l:stand_in = '\=len(submatch(0)) == 1 ? nr2char(0x10fe00 + char2nr(submatch(0))) : submatch(0)'
  return s:substituted(a:value, '[\x80-\xff]', l:stand_in)
endfunction

function! s:unescaped(value) abort
  return s:substituted(a:value, '[\U0010fe80-\U0010feff]', '\=printf("%c", char2nr(submatch(0)) - 0x10fe00)')
endfunction

function! s:substituted(value, pattern, replacement) abort
  if &encoding !=# 'utf-8'
    return a:value
  elseif type(a:value) == v:t_string
    return substitute(a:value, a:pattern, a:replacement, 'g')
  elseif type(a:value) == v:t_list || type(a:value) == v:t_dict
    return map(copy(a:value), {_, part -> s:substituted(part, a:pattern, a:replacement)})
  endif
  return a:value
endfunction

function! misar#channel#notify(message) abort
  try
    call ch_sendexpr(s:job, {'input': s:escaped(a:message)})
    return 1
  catch
    return 0
  endtry
endfunction

" Waits for the answer, which the host gives within a fixed short time.
function! misar#channel#request(message) abort
  return ch_evalexpr(s:job, {'request': s:escaped(a:message)}, {'timeout': 500})
endfunction

" Batches come to a callback rather than as "call" commands, since Vim then redraws with due care.
function! s:receive(channel, batch) abort
  let l:outcome = {'done': 0}
  try
    for l:op in a:batch.has_strays ? s:unescaped(a:batch.operations) : a:batch.operations
      let l:name = get(s:handlers, l:op.op, 'misar#ops#' . l:op.op)
      let l:outcome = {'done': l:outcome.done + 1, 'result': call(l:name, [l:op])}
    endfor
  catch
    let l:outcome = {'done': l:outcome.done, 'error': v:exception}
  endtry
  silent! call ch_sendexpr(a:channel, {'outcome': s:escaped(l:outcome)})
endfunction

let &cpoptions = s:cpoptions
