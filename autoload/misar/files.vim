" Loading, reloading, saving and renaming buffers for the host, without a prompt.

function! misar#files#rename(buffer, to) abort
  for l:other in filter(range(1, bufnr('$')), 'bufexists(v:val) && misar#focus#file_of(v:val) ==# a:to')
    call misar#files#forget(l:other)
  endfor
  let s:to = a:to
  call misar#buffers#execute(a:buffer, 'call misar#files#rename_here()')
endfunction

function! misar#files#rename_here() abort
  call misar#files#unprompted('keepalt file ' . fnameescape(fnamemodify(s:to, ':.')))
  call s:adopt()
  if !&modified
    let l:is_detected = &bomb || &fileencoding =~# g:misar#tables#patterns.detected_encoding
    call misar#files#reread_here(l:is_detected ? '' : &fileencoding)
  endif
endfunction

" Runs a command that would otherwise ask about a swap file, or instead of failing.
function! misar#files#unprompted(command) abort
  let l:shortmess = &shortmess
  let l:confirm = &confirm
  set shortmess+=A noconfirm
  try
    silent execute a:command
  finally
    let &shortmess = l:shortmess
    let &confirm = l:confirm
  endtry
endfunction

" A write that writes nothing makes the buffer accept the file as its own: :w then needs no bang, and asks nothing.
function! s:adopt() abort
  let l:unsaved = &modified
  let l:ignored = &eventignore
  set eventignore=
  augroup misar_adopt
    autocmd BufWriteCmd <buffer> :
    silent! write!
    autocmd! * <buffer>
  augroup END
  let &eventignore = l:ignored
  if &modified != l:unsaved
    let &l:modified = l:unsaved
  endif
endfunction

" Gives whether the buffer's file is the one that the host has seen, and if so makes it ready to be saved over.
function! misar#files#claim(fingerprint) abort
  let l:file = getbufinfo(bufnr())[0].name
  if !filereadable(l:file)
    return empty(a:fingerprint)
  elseif sha256(join(readfile(l:file, 'b'), "\n")) !=# a:fingerprint
    return 0
  endif
  call s:adopt()
  return 1
endfunction

" Gives why the buffer could not be saved, or null.
function! misar#files#save() abort
  let l:fixes = &l:fixendofline
  setlocal nofixendofline
  try
    call misar#files#unprompted('write')
    return &modified ? 'saving left it modified' : v:null
  catch
    return v:exception
  finally
    let &l:fixendofline = l:fixes
  endtry
endfunction

" Remembers that a buffer was kept although its file has changed, until it is read or saved.
function! misar#files#note_outdated(buffer) abort
  if getbufvar(a:buffer, '&modified')
    call setbufvar(a:buffer, 'misar_outdated', 1)
    augroup misar_outdated
      execute printf('autocmd! BufReadPost,BufWritePost <buffer=%d> unlet! b:misar_outdated', a:buffer)
    augroup END
  endif
endfunction

" Whether the current buffer's file has changed since it was read. Vim says so only once.
function! s:is_outdated() abort
  " :checktime would prompt about a file that has only now come to exist.
  if stridx(execute('file'), gettext(&shortmess =~# '[an]' ? '[New]' : '[New File]')) >= 0
    return !empty(getftype(getbufinfo(bufnr())[0].name))
  endif
  let l:ignored = &eventignore
  set eventignore=
  augroup misar_outdated
    autocmd FileChangedShell <buffer> let v:fcs_choice = '' | call misar#files#note_outdated(+expand('<abuf>'))
    execute 'silent! checktime' bufnr()
    autocmd! FileChangedShell <buffer>
  augroup END
  let &eventignore = l:ignored
  return exists('b:misar_outdated')
endfunction

function! misar#files#save_unless_outdated(buffer) abort
  let s:saved = {'stale': v:false}
  if bufloaded(a:buffer) && getbufvar(a:buffer, '&modified')
    call misar#files#stay_in(getcwd(), a:buffer)
    call misar#buffers#execute(a:buffer, 'call misar#files#save_here()')
  endif
  return s:saved
endfunction

function! misar#files#save_here() abort
  if s:is_outdated()
    let s:saved.stale = v:true
  else
    call s:adopt()
    let s:saved.save_error = misar#files#save()
  endif
endfunction

" Lists an edited buffer, which does not count as the user opening it.
function! misar#files#list() abort
  if !&buflisted
    let b:misar_listed = v:true
    setlocal buflisted
  endif
endfunction

" :checktime would prompt about a file that has only now come to exist.
function! misar#files#reload_empty() abort
  let l:size = getfsize(getbufinfo(bufnr())[0].name)
  if l:size > 0
    call misar#files#reread_here('')
  elseif l:size == 0
    call s:adopt()
  endif
endfunction

function! misar#files#reread(buffer, disk, encoding) abort
  let l:State = {-> [a:disk, getbufvar(a:buffer, 'changedtick')]}
  if bufloaded(a:buffer) && !getbufvar(a:buffer, '&modified') && getbufvar(a:buffer, 'misar_read', []) !=# l:State()
    call misar#buffers#execute(a:buffer, printf('call misar#files#reread_here(%s)', string(a:encoding)))
    call setbufvar(a:buffer, 'misar_read', l:State())
  endif
endfunction

function! misar#files#reread_here(encoding) abort
  let l:view = winsaveview()
  let l:listed = &buflisted
  let l:read_only = &readonly
  let l:offers_recovery = misar#swap#is_pending(bufnr())
  call misar#files#unprompted('keepalt keepjumps edit' . (empty(a:encoding) ? '' : ' ++enc=' . a:encoding))
  let &l:buflisted = l:listed
  let &l:readonly = &readonly || l:read_only
  call winrestview(l:view)
  if l:offers_recovery
    call misar#swap#notice(bufnr())
  endif
endfunction

function! misar#files#forget(buffer) abort
  if !getbufvar(a:buffer, '&modified')
    " Deleting a buffer would close its windows.
    for l:window in win_findbuf(a:buffer)
      let l:alternate = misar#window#evaluate(l:window, "bufnr('#')")
      if l:alternate != a:buffer && buflisted(l:alternate)
        call misar#window#put(l:window, l:alternate)
      else
        call win_execute(l:window, 'keepalt enew')
      endif
    endfor
    execute 'silent! bwipeout' a:buffer
  endif
endfunction

" The loaded buffer of a file, or 0.
function! misar#files#loaded(path) abort
  let l:loaded = filter(range(1, bufnr('$')), 'bufloaded(v:val)')
  return get(filter(l:loaded, 'resolve(misar#focus#file_of(v:val)) ==# a:path'), 0)
endfunction

function! misar#files#load(path) abort
  let l:buffer = misar#files#loaded(a:path)
  let l:buffer = l:buffer ? l:buffer : bufadd(fnamemodify(a:path, ':.'))
  if bufloaded(l:buffer)
    return l:buffer
  endif
  " A swap file would bring up a prompt.
  let l:shortmess = &shortmess
  let l:directory = getcwd()
  set shortmess+=A
  try
    silent call bufload(l:buffer)
  catch
    if !bufloaded(l:buffer)
      throw 'cannot load it: ' . v:exception
    endif
  finally
    let &shortmess = l:shortmess
    call misar#files#stay_in(l:directory, l:buffer)
  endtry
  call misar#swap#notice(l:buffer)
  return l:buffer
endfunction

" An autocommand may have changed the directory for a buffer that the user is not in. Buffers' names are then left
" relative to that one, and :write would go to the wrong file.
function! misar#files#stay_in(directory, buffer) abort
  if getcwd() !=# a:directory || s:has_strayed(a:buffer) || s:has_strayed(bufnr())
    noautocmd call chdir(a:directory)
  endif
endfunction

function! s:has_strayed(buffer) abort
  let l:file = misar#focus#file_of(a:buffer)
  return !empty(l:file) && l:file !=# getbufinfo(a:buffer)[0].name
endfunction
