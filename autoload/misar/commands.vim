" The bodies of the commands, and of the public functions.

let g:misar#commands#supported = has('patch-9.0.0438') && has('job') && has('textprop')

function! misar#commands#is_supported() abort
  if g:misar#commands#supported && !&compatible
    return 1
  endif
  echohl ErrorMsg
  echomsg g:misar#tables#words.unsupported
  echohl None
endfunction

function! misar#commands#open() abort
  call misar#commands#chat('', {}, '')
endfunction

function! misar#commands#toggle() abort
  if mode() ==# 'i' && get(w:, 'misar_buffer')
    " Insert mode ends first, or it would end in the user's file.
    call feedkeys("\<C-\>\<C-n>\<Cmd>MisarToggle\<CR>", 'in')
  elseif misar#commands#is_supported() && !misar#panel#close()
    call misar#commands#open()
  endif
endfunction

function! misar#commands#send(text) abort
  call misar#commands#act(a:text, {})
endfunction

function! misar#commands#stop() abort
  call misar#host#notify({'type': 'stop'})
endfunction

function! misar#commands#status() abort
  return g:misar#status#current
endfunction

function! misar#commands#accept() abort
  call s:answer({'choose': 0}, '')
endfunction

function! misar#commands#reject(reason) abort
  call s:answer('no', a:reason)
endfunction

function! s:answer(key, comment) abort
  if g:misar#status#question
    call misar#host#notify({'type': 'press', 'question': g:misar#status#question, 'key': a:key, 'comment': a:comment})
  else
    call misar#status#echo(g:misar#tables#words.no_question, 'info')
  endif
endfunction

function! misar#commands#log() abort
  let [l:path, l:problem] = misar#host#find()
  if empty(l:path)
    return misar#status#echo(printf(g:misar#tables#host.as_message, l:problem), 'error')
  endif
  execute 'botright 15 sview +' fnameescape(trim(system(shellescape(l:path) . ' log-file')))
endfunction

function! misar#commands#health() abort
  if misar#commands#is_supported()
    let l:words = {'info': 'ok', 'warning': 'warning', 'error': 'error'}
    let l:text = join(map(misar#host#examine(), 'printf("%-8s%s", l:words[v:val.level], v:val.text)'), "\n")
    execute 'botright 15 split +buffer\ ' . misar#scratch#create('misar://health', split(l:text, "\n"))
  endif
endfunction

" With nothing to send, the cursor goes to the input and the selection waits for the message.
function! misar#commands#chat(text, selection, mods) abort
  if !misar#commands#is_supported()
    return
  elseif a:text !~# g:misar#tables#patterns.no_message
    return misar#commands#send_with(a:text, misar#focus#gather(a:selection), a:mods)
  endif
  let l:waiting = empty(a:selection) ? {} : misar#focus#gather(a:selection)
  call misar#panel#open(a:mods, 1)
  call misar#input#attach(l:waiting)
  if a:text =~# '\S'
    call misar#host#submit(a:text, {})
  else
    call misar#host#start()
  endif
endfunction

function! misar#commands#act(text, selection) abort
  if misar#commands#is_supported()
    call misar#commands#send_with(a:text, misar#focus#gather(a:selection), '')
  endif
endfunction

" Runs a lens on a command's range.
function! misar#commands#lens(name, text, first, last) abort
  call misar#commands#act(misar#lens#command(a:name) . ' ' . a:text, misar#selection#of_range(1, a:first, a:last))
endfunction

function! misar#commands#send_with(text, focus, mods) abort
  call misar#panel#open(a:mods, 0)
  call misar#transcript#follow()
  if !misar#host#submit(a:text, a:focus)
    call misar#input#restore(a:text)
  endif
endfunction

function! misar#commands#edit(instruction, selection) abort
  if !misar#commands#is_supported() || !misar#host#start(1)
    return
  endif
  let l:focus = misar#focus#with_snapshot(a:selection)
  if a:instruction =~# '\S'
    call s:edit(l:focus, a:instruction)
  else
    let l:title = printf(g:misar#tables#words.edit_title, misar#focus#describe(l:focus))
    call misar#popup#ask(l:title, function('s:edit', [l:focus]))
  endif
endfunction

function! s:edit(focus, instruction) abort
  if misar#host#submit('/inline-edit ' . a:instruction, a:focus, 1) && !misar#panel#is_visible()
    call misar#status#echo(printf(g:misar#tables#words.editing, misar#focus#describe(a:focus)), 'info')
  endif
endfunction

function! misar#commands#quick(selection) abort
  if misar#commands#is_supported() && misar#host#start()
    let l:focus = misar#focus#gather(a:selection)
    let l:title = empty(a:selection) ? 'Misar' : 'Misar: ' . misar#focus#describe(l:focus)
    call misar#popup#ask(l:title, {text -> misar#commands#send_with(text, l:focus, '')})
  endif
endfunction

" Called by the `misar` binary. Its variables are taken away, so that no child editor inherits --yolo.
function! misar#commands#launch() abort
  let g:misar_launch = {'host': $MISAR_HOST, 'arguments': $MISAR_LAUNCH}
  if !filereadable($MISAR_PLUGIN . '/doc/tags')
    execute 'silent! helptags' fnameescape($MISAR_PLUGIN . '/doc')
  endif
  unlet $MISAR_HOST $MISAR_LAUNCH $MISAR_PLUGIN
  runtime plugin/misar.vim
  augroup misar
    autocmd VimEnter * nested call misar#commands#open()
  augroup END
endfunction
