" Finds the host, starts it, and sends it messages.

let s:words = g:misar#tables#host
let s:version = g:misar#tables#version
let s:fix = printf(s:words.remedy, g:misar#tables#folder)
let s:running = 0
let s:loaded_at = localtime()

" The weaker first.
function! s:options() abort
  return [get(g:, 'misar', {}), get(g:, 'misar_setup', {})]
endfunction

" One of the editor's own options, in either spelling.
function! misar#host#option(name, default) abort
  let l:value = a:default
  for l:options in filter(s:options(), 'type(v:val) == v:t_dict')
    let l:value = get(l:options, a:name, get(l:options, substitute(a:name, '\u', '_\l&', 'g'), l:value))
  endfor
  return l:value
endfunction

" Gives [path, ''] or ['', problem].
function! misar#host#find() abort
  let l:chosen = misar#host#option('hostPath', '')
  if !empty(l:chosen)
    let l:path = l:chosen =~# '/' ? fnamemodify(l:chosen, ':p') : l:chosen
    return executable(l:path) ? [l:path, ''] : ['', printf(s:words.not_a_program, l:chosen, s:fix)]
  endif
  let l:launched = get(g:, 'misar_launch', {'host': ''}).host
  for l:path in [l:launched, g:misar#tables#folder . s:words.built_path, 'misar']
    if executable(l:path)
      return [l:path, '']
    endif
  endfor
  let l:is_building = get(g:, 'misar#install#building')
  return ['', l:is_building ? s:words.being_built : printf(s:words.not_found, s:fix)]
endfunction

function! s:complain(text) abort
  call misar#transcript#append(['', printf(s:words.in_chat, substitute(a:text, '[[:cntrl:]]', ' ', 'g'))])
  call misar#status#echo(printf(s:words.as_message, a:text), 'error')
endfunction

function! misar#host#exited(stderr) abort
  let s:running = 0
  if !s:is_used
    return
  elseif s:is_replaced
    return misar#status#host_gone()
  endif
  silent! call misar#review#close()
  call misar#ops#paused({})
  call misar#panel#set_question([], '')
  call misar#panel#set_elsewhere('')
  call misar#panel#set_bar(s:words.stopped_bar)
  call misar#status#host_gone()
  if !empty(g:misar#status#chat)
    return s:complain(s:words.stopped)
  endif
  call s:complain(printf(s:words.did_not_start, matchstr(trim(a:stderr), "[^\n]*"), s:fix))
endfunction

" Starts the host unless it runs, and brings its options up to date. Gives what went wrong, or ''.
function! s:start() abort
  if !s:running
    let [l:path, l:problem] = misar#host#find()
    if empty(l:path) || !misar#channel#start([l:path, 'host', 'vim', s:version])
      return empty(l:problem) ? printf(s:words.cannot_run, l:path, s:fix) : l:problem
    endif
    let s:running = 1
    let s:reported = ''
    let s:is_used = 0
    let s:is_replaced = 0
    let l:launch = get(g:, 'misar_launch', {'arguments': '{}'}).arguments
    let l:hello = {'type': 'hello', 'launch': l:launch, 'plugin': g:misar#tables#folder, 'chat': g:misar#status#chat}
    call misar#host#notify(extend(l:hello, {'directory': misar#directory#take()}))
  endif
  try
    let l:encoded = json_encode(s:options())
  catch
    return s:words.bad_options
  endtry
  if l:encoded !=# s:reported
    let s:reported = l:encoded
    call misar#host#notify({'report': 'options', 'options': l:encoded})
  endif
  return ''
endfunction

" Starts the host for a command, and tells it where the user is. Gives whether that worked.
" With a true argument, the command needs no chat.
function! misar#host#start(...) abort
  let l:problem = s:start()
  if !empty(l:problem)
    return s:complain(l:problem)
  endif
  let s:is_used = 1
  let l:message = {'type': 'used', 'directory': misar#directory#take()}
  let l:message.in_chat = get(w:, 'misar_buffer') ? v:true : v:false
  let l:message.opens = get(a:000, 0) ? v:false : v:true
  call misar#host#notify(l:message)
  return 1
endfunction

" Starts it for completions: with no chat, only once, and without a word if it cannot.
function! misar#host#start_quietly() abort
  let l:may_start = s:running || !exists('s:tried')
  let s:tried = 1
  if !l:may_start || !empty(s:start())
    return 0
  endif
  call misar#directory#report()
  return 1
endfunction

" Goes over to a host that has just been built. Gives 0 if the old one is at work, or this editor runs an older shim.
function! misar#host#renew() abort
  let l:globs = copy(g:misar#tables#install.shim_files)
  let l:shim = flatten(map(l:globs, 'glob(fnameescape(g:misar#tables#folder) . v:val, 1, 1)'))
  if max(map(l:shim, 'getftime(v:val)')) > s:loaded_at
    return 0
  endif
  unlet! s:tried
  if s:running
    let s:is_replaced = g:misar#status#current.state ==# 'idle' && misar#host#notify({'type': 'quit'})
    return s:is_replaced
  endif
  return !misar#panel#is_visible() || misar#host#start()
endfunction

" Dropped if no host runs. Gives whether it was sent.
function! misar#host#notify(message) abort
  return s:running && misar#channel#notify(a:message)
endfunction

function! misar#host#request(message) abort
  return s:running ? misar#channel#request(a:message) : 0
endfunction

" Any further argument is that of misar#host#start().
function! misar#host#submit(text, focus, ...) abort
  if !misar#host#start(get(a:000, 0))
    return 0
  endif
  let l:message = {'type': 'submit', 'text': a:text, 'focus': a:focus, 'picked': misar#menu#take_picks()}
  let l:sent = misar#host#notify(l:message)
  if l:sent
    call misar#status#count_submission(a:text)
  endif
  return l:sent
endfunction

" Findings, each with a `level` and a `text`.
function! misar#host#examine() abort
  let [l:path, l:problem] = misar#host#find()
  let l:version = empty(l:path) ? '' : trim(system(shellescape(l:path) . ' --version'))
  if l:version !=# 'misar ' . s:version
    let l:mismatch = printf(s:words.mismatch, l:path, l:version, s:version, s:fix)
    return [{'level': 'error', 'text': empty(l:path) ? l:problem : l:mismatch}]
  endif
  let l:report = system(shellescape(l:path) . ' editor-health', json_encode(s:options()))
  let l:findings = l:report =~# '^\[' ? json_decode(l:report) : [{'level': 'error', 'text': l:report}]
  return [{'level': 'info', 'text': printf(s:running ? s:words.running : s:words.not_running, l:path)}] + l:findings
endfunction

function! s:report_save(stage) abort
  call misar#host#notify({'type': 'saving', 'stage': a:stage, 'path': expand('<amatch>', 1)})
endfunction

augroup misar_host
  autocmd!
  autocmd BufWritePre,FileWritePre * call s:report_save('begun')
  autocmd BufWritePost,FileWritePost * call s:report_save('done')
augroup END
