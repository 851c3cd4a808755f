mod bar;
mod parts;
mod review;
