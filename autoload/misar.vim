" The public functions, and the bodies of the commands.

let misar#supported = has('nvim') ? has('nvim-0.10') : has('patch-9.0.0438') && has('job') && has('textprop')

function! misar#is_supported() abort
  if g:misar#supported && !&compatible
    return 1
  endif
  echohl ErrorMsg | echomsg 'Misar needs Neovim 0.10, or Vim 9.0.0438 with +job, +textprop and nocompatible.' | echohl None
endfunction

function! misar#open() abort
  call misar#chat('', {}, '')
endfunction

function! misar#toggle() abort
  if mode() ==# 'i' && get(w:, 'misar_buffer')
    " Insert mode ends first, or it would end in the user's file.
    call feedkeys("\<C-\>\<C-n>\<Cmd>MisarToggle\<CR>", 'in')
  elseif misar#is_supported() && !misar#panel#close()
    call misar#open()
  endif
endfunction

function! misar#send(text) abort
  call misar#act(a:text, {})
endfunction

function! misar#stop() abort
  call misar#host#notify({'type': 'stop'})
endfunction

function! misar#status() abort
  return g:misar#status#current
endfunction

function! misar#accept() abort
  call s:answer({'choose': 0}, '')
endfunction

function! misar#reject(reason) abort
  call s:answer('no', a:reason)
endfunction

function! s:answer(key, comment) abort
  if g:misar#status#question
    call misar#host#notify({'type': 'press', 'question': g:misar#status#question, 'key': a:key, 'comment': a:comment})
  else
    call misar#status#echo('Misar is not asking anything.', 'info')
  endif
endfunction

function! misar#log() abort
  let [l:path, l:problem] = misar#host#find()
  if empty(l:path)
    return misar#status#echo('Misar: ' . l:problem, 'error')
  endif
  execute 'botright 15 sview +' fnameescape(trim(system(shellescape(l:path) . ' log-file')))
endfunction

function! misar#health() abort
  if misar#is_supported()
    let l:words = {'info': 'ok', 'warning': 'warning', 'error': 'error'}
    let l:text = join(map(misar#host#examine(), 'printf("%-8s%s", l:words[v:val.level], v:val.text)'), "\n")
    execute 'botright 15 split +buffer\ ' . misar#scratch#create('misar://health', split(l:text, "\n"))
  endif
endfunction

" With nothing to send, the cursor goes to the input and the selection waits for the message.
function! misar#chat(text, selection, mods) abort
  if !misar#is_supported()
    return
  elseif a:text !~# '^\%(/explore\)\=\s*$'
    return misar#send_with(a:text, misar#focus#gather(a:selection), a:mods)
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

function! misar#act(text, selection) abort
  if misar#is_supported()
    call misar#send_with(a:text, misar#focus#gather(a:selection), '')
  endif
endfunction

function! misar#send_with(text, focus, mods) abort
  call misar#panel#open(a:mods, 0)
  call misar#transcript#follow()
  if !misar#host#submit(a:text, a:focus)
    call misar#input#restore(a:text)
  endif
endfunction

function! misar#edit(instruction, selection) abort
  if !misar#is_supported() || !misar#host#start()
    return
  endif
  let l:focus = misar#focus#with_snapshot(a:selection)
  if a:instruction =~# '\S'
    call s:edit(l:focus, a:instruction)
  else
    call misar#popup#ask('Edit ' . misar#focus#describe(l:focus), function('s:edit', [l:focus]))
  endif
endfunction

function! s:edit(focus, instruction) abort
  if misar#host#submit('/inline-edit ' . a:instruction, a:focus) && !misar#panel#is_visible()
    call misar#status#echo('Misar is editing ' . misar#focus#describe(a:focus), 'info')
  endif
endfunction

function! misar#quick(selection) abort
  if misar#is_supported() && misar#host#start()
    let l:focus = misar#focus#gather(a:selection)
    let l:title = empty(a:selection) ? 'Misar' : 'Misar: ' . misar#focus#describe(l:focus)
    call misar#popup#ask(l:title, {text -> misar#send_with(text, l:focus, '')})
  endif
endfunction

" Removes the default maps, and no map of the user's.
function! misar#unmap() abort
  for [l:key, l:name] in [['e', 'Explain'], ['f', 'Fix'], ['r', 'Refactor'], ['t', 'Tests']]
    for [l:mode, l:plug] in [['x', '<Plug>(Misar'], ['n', '<Plug>(MisarLens']]
      if maparg('<Leader>m' . l:key, l:mode) ==# l:plug . l:name . ')'
        execute 'silent!' l:mode . 'unmap <Leader>m' . l:key
      endif
    endfor
  endfor
endfunction

" Called by the `misar` binary. Its variables are taken away, so that no child editor inherits --yolo.
function! misar#launch() abort
  let g:misar_launch = {'host': $MISAR_HOST, 'arguments': $MISAR_LAUNCH}
  if !filereadable($MISAR_PLUGIN . '/doc/tags')
    execute 'silent! helptags' fnameescape($MISAR_PLUGIN . '/doc')
  endif
  unlet $MISAR_HOST $MISAR_LAUNCH $MISAR_PLUGIN
  runtime plugin/misar.vim
  autocmd VimEnter * nested call misar#open()
endfunction
