"""Audio as samples: conversion, files, and finding the speech in it."""
