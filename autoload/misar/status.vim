" The host's state as last reported, so that status lines cost no RPC; and one-line messages.
scriptencoding utf-8

let g:misar#status#current = copy(g:misar#tables#status)
" The question on screen, or 0.
let g:misar#status#question = 0
let g:misar#status#chat = ''
let s:submitted = 0
" What has been sent, by number, until the host has stored it.
let s:unstored = {}

" A message that is too wide would bring up a prompt, which swallows the user's next key.
function! misar#status#echo(text, level) abort
  let l:text = substitute(a:text, '[[:cntrl:]]', ' ', 'g')
  if strdisplaywidth(l:text) >= v:echospace
    let l:text = printf('%.*S…', max([1, v:echospace - 2]), l:text)
  endif
  execute 'echohl' {'info': 'None', 'warning': 'WarningMsg', 'error': 'ErrorMsg'}[a:level]
  echomsg l:text
  echohl None
endfunction

" A fault in the user's handler must not cost the rest of a frame.
function! misar#status#fire(event, data) abort
  if exists('#User#' . a:event) || exists('#User#Misar*')
    try
      let g:misar_event = a:data
      execute 'doautocmd <nomodeline> User' a:event
    catch
      call misar#status#echo(a:event . ': ' . v:exception, 'error')
    endtry
  endif
endfunction

function! s:change(changes) abort
  let l:status = filter(extend(copy(g:misar#status#current), a:changes), 'v:val isnot v:null')
  if l:status !=# g:misar#status#current
    let g:misar#status#current = l:status
    call misar#status#fire('MisarStatus', l:status)
    " This only marks status lines for redrawing; :redrawstatus would wipe a message or prompt.
    noautocmd let &g:statusline = &g:statusline
  endif
endfunction

function! misar#status#count_submission(text) abort
  let s:submitted += 1
  let s:unstored[s:submitted] = a:text
  call s:change({'state': g:misar#status#question ? 'waiting' : 'running'})
endfunction

function! misar#status#update(report) abort
  let g:misar#status#question = get(a:report, 'question', 0)
  let g:misar#status#chat = empty(a:report.chat) ? g:misar#status#chat : a:report.chat
  call filter(s:unstored, {number -> +number > a:report.submitted || index(a:report.unstored, +number) >= 0})
  " A report can cross a submission on the wire.
  let l:state = a:report.state ==# 'idle' && a:report.submitted < s:submitted ? 'running' : a:report.state
  let l:changes = {'state': l:state, 'cost': get(a:report, 'cost', v:null)}
  for l:name in ['mode', 'model', 'tokens', 'cached', 'running', 'waiting', 'unreviewed', 'chat']
    let l:changes[l:name] = a:report[l:name]
  endfor
  call s:change(l:changes)
endfunction

function! misar#status#host_gone() abort
  for l:number in reverse(sort(keys(s:unstored), 'N'))
    call misar#input#restore(remove(s:unstored, l:number))
  endfor
  let s:submitted = 0
  let g:misar#status#question = 0
  call s:change({'state': 'idle', 'running': 0, 'waiting': 0})
endfunction
