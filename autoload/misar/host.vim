" Finds the host, starts it, and sends it messages.
scriptencoding utf-8

let s:version = '0.1.0'
let misar#host#checkout = expand('<sfile>:p:h:h:h')
let s:fix = printf('Run :MisarInstall or `cargo build --release` in %s, or set `hostPath`.', misar#host#checkout)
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
    return executable(l:path) ? [l:path, ''] : ['', printf('hostPath is %s, which is not a program. %s', l:chosen, s:fix)]
  endif
  for l:path in [get(g:, 'misar_launch', {'host': ''}).host, g:misar#host#checkout . '/target/release/misar', 'misar']
    if executable(l:path)
      return [l:path, '']
    endif
  endfor
  let l:is_building = get(g:, 'misar#install#building')
  return ['', l:is_building ? 'The host is still being built. The chat starts once it is.' : 'The misar binary was not found. ' . s:fix]
endfunction

function! s:complain(text) abort
  call misar#transcript#append(['', '✗ ' . substitute(a:text, '[[:cntrl:]]', ' ', 'g')])
  call misar#status#echo('Misar: ' . a:text, 'error')
endfunction

function! misar#host#exited(stderr) abort
  let s:running = 0
  if empty(s:configured)
    return
  elseif s:is_replaced
    return misar#status#host_gone()
  endif
  silent! call misar#review#close()
  call misar#ops#paused({})
  call misar#panel#set_question([], '')
  call misar#panel#set_bar(' stopped')
  call misar#status#host_gone()
  if !empty(g:misar#status#chat)
    return s:complain('The host has stopped. The next command starts it again, with this chat. See :MisarLog.')
  endif
  call s:complain(printf('The host did not start: %s. %s', matchstr(trim(a:stderr), "[^\n]*"), s:fix))
endfunction

" Starts the host unless it runs, and brings its options up to date. Gives what went wrong, or ''.
function! s:start() abort
  if !s:running
    let [l:path, l:problem] = misar#host#find()
    if empty(l:path) || !misar#native#call('channel', 'start', [l:path, 'host', has('nvim') ? 'nvim' : 'vim', s:version])
      return empty(l:problem) ? l:path . ' cannot be run. ' . s:fix : l:problem
    endif
    let [s:running, s:reported, s:configured, s:is_replaced] = [1, '', '', 0]
    let l:launch = get(g:, 'misar_launch', {'arguments': '{}'}).arguments
    call misar#host#notify({'type': 'hello', 'launch': l:launch, 'plugin': g:misar#host#checkout, 'chat': g:misar#status#chat})
  endif
  try
    let l:encoded = json_encode(s:options())
  catch
    return 'The options must be plain data: strings, numbers, booleans and tables.'
  endtry
  if l:encoded !=# s:reported
    let s:reported = l:encoded
    call misar#host#notify({'report': 'options', 'options': l:encoded})
  endif
  return ''
endfunction

" Starts the host with its chat. Gives whether that worked.
function! misar#host#start() abort
  let l:problem = s:start()
  if !empty(l:problem)
    return s:complain(l:problem)
  elseif s:configured !=# s:reported
    let s:configured = s:reported
    call misar#host#notify({'type': 'configure', 'options': s:reported})
  endif
  return 1
endfunction

" Starts it for completions: with no chat, only once, and without a word if it cannot.
function! misar#host#start_quietly() abort
  let [l:may_start, s:tried] = [s:running || !exists('s:tried'), 1]
  return l:may_start && empty(s:start())
endfunction

" Goes over to a host that has just been built. Gives 0 if the old one is at work, or this editor runs an older shim.
function! misar#host#renew() abort
  let l:shim = flatten(map(['/autoload/**', '/lua/**'], 'glob(fnameescape(g:misar#host#checkout) . v:val, 1, 1)'))
  if max(map(l:shim, 'getftime(v:val)')) > s:loaded_at
    return 0
  endif
  unlet! s:tried
  if s:running
    let s:is_replaced = misar#status().state ==# 'idle' && misar#host#notify({'type': 'quit'})
    return s:is_replaced
  endif
  return !misar#panel#is_visible() || misar#host#start()
endfunction

" Dropped if no host runs. Gives whether it was sent.
function! misar#host#notify(message) abort
  return s:running && misar#native#call('channel', 'notify', a:message)
endfunction

function! misar#host#request(message) abort
  return s:running ? misar#native#call('channel', 'request', a:message) : 0
endfunction

function! misar#host#submit(text, focus) abort
  let l:sent = misar#host#start() && misar#host#notify({'type': 'submit', 'text': a:text, 'focus': a:focus, 'picked': misar#menu#take_picks()})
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
    let l:mismatch = printf('%s is `%s`, but the plugin is %s. %s', l:path, l:version, s:version, s:fix)
    return [{'level': 'error', 'text': empty(l:path) ? l:problem : l:mismatch}]
  endif
  let l:report = system(shellescape(l:path) . ' editor-health', json_encode(s:options()))
  let l:findings = l:report =~# '^\[' ? json_decode(l:report) : [{'level': 'error', 'text': l:report}]
  return [{'level': 'info', 'text': printf('Host: %s (%s)', l:path, s:running ? 'running' : 'starts on first use')}] + l:findings
endfunction
